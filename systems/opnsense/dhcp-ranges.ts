import { type Span, isCidr, isIpv4, toNumber, toRange } from "../../model/ipv4";
import type { Row } from "./tables";

/** Reads a range of Dnsmasq's, or the pools of a subnet of Kea's. A pool is FIRST-LAST or a CIDR. */
export function readDynamicRanges({ pools, start_addr, end_addr }: Row): Span[] {
  const texts = pools === undefined ? [`${start_addr}-${end_addr}`] : pools.split(/[\n,]/);
  return texts.flatMap((text) => {
    const [from = "", to = ""] = text.split("-").map((part) => part.trim());
    if (isCidr(from)) return [toRange(from)];
    return isIpv4(from) && isIpv4(to) ? [{ first: toNumber(from), last: toNumber(to) }] : [];
  });
}
