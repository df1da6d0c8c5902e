/** These keys make `opnsense` one half of a CARP pair. */
import * as z from "zod";
import { VHIDS } from "../formats";
import * as field from "./fields";

const peer = z.strictObject({
  endpoint: field
    .url(["https"], "Credentials come from the environment. Remove them here.")
    .optional()
    .describe("The peer's web GUI, at an address of its own. Default: $OPNSENSE_PEER_URI."),
  caFile: field.localPath.optional().describe("PEM file of the authority that signed the peer's certificate."),
  fingerprint: field.hexDigest(64).optional().describe("SHA-256 fingerprint of the peer's certificate."),
  insecure: field.flag.default(false).describe("Skips verification of the peer's certificate."),
});

export const pairKeys = {
  vhid: field
    .whole(...VHIDS)
    .optional()
    .describe("The CARP group on that interface that carries the VIPs."),
  peer: peer.optional().describe("The other firewall of a CARP pair, to which this one synchronizes its settings."),
};
