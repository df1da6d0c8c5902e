/** A machine's view of the network, with the address, router and resolvers that it was given. */
import { isIPv4 } from "node:net";
import { contains, isCidr } from "../../model/ipv4";
import type { DhcpOffer, DhcpRequest } from "../daemons";
import type { Network } from "../network";
import { type Answer, type Listener, type Resolver, portOf } from "../network/listeners";
import { Stall } from "./stall";

export type DhcpClient = Omit<DhcpRequest, "network" | "device">;

/** A machine network. */
export interface Segment {
  readonly cidr: string;
  readonly gateway: string;
  /** It drops larger frames. @default - it carries whatever its machines send */
  readonly mtu?: number;
  readonly network: Network;
  offer(client: DhcpClient): DhcpOffer | undefined;
  tftp(server: string, file: string): Buffer | undefined;
}

export interface Addressing {
  readonly ip: string;
  readonly router?: string;
  readonly dnsServers: readonly string[];
}

export interface ProxySettings {
  readonly httpProxy?: string;
  readonly httpsProxy?: string;
  readonly noProxy?: string;
}

export class Link {
  constructor(
    private readonly segment: Segment,
    readonly addressing: Addressing,
  ) {}

  open(host: string, port: number): Listener {
    const { ip: from, router } = this.addressing;
    const { cidr, gateway, network } = this.segment;
    const ip = isIPv4(host) ? host : this.resolver().resolve(host)?.[0];
    if (!ip) throw new Stall(`lookup ${host}: no such host`);
    if (!contains(cidr, from) || (!contains(cidr, ip) && router !== gateway)) {
      throw new Stall(`${host}:${port}: network is unreachable from ${from}`);
    }
    const listener = network.open(from, ip, port);
    if (typeof listener === "string") throw new Stall(`${host}:${port}: ${listener}`);
    return listener;
  }

  reaches(host: string, port: number): string | undefined {
    return quietly(() => this.open(host, port).node);
  }

  reverseName(): string | undefined {
    return quietly(() => this.resolver().reverse(this.addressing.ip)[0]);
  }

  /** `trusts` judges the server's certificate. Without it, there is no TLS. */
  request(
    method: string,
    address: string,
    options: { trusts?: (certificate: string) => boolean; proxy?: ProxySettings } = {},
  ): Answer {
    if (!/^https?:/.test(address) || !URL.canParse(address)) throw new Stall(`${address} is not an HTTP URL`, true);
    const url = new URL(address);
    const proxy = proxyFor(url, options.proxy);
    const first = proxy ?? url;
    const { web, certificate } = this.open(first.hostname, portOf(first));
    if (!web) throw new Stall(`${first.host}: the connection ended without an answer`);
    if (!proxy && (url.protocol === "https:") !== (certificate !== undefined)) {
      throw new Stall(`${url.host} does not speak ${url.protocol.slice(0, -1)}`);
    }
    if (certificate && !proxy && !options.trusts?.(certificate)) {
      throw new Stall(`${url.host}: x509: certificate signed by unknown authority`);
    }
    return web({ from: this.addressing.ip, method, url });
  }

  /** As the tools after iPXE download: they try again after a server's error, and give up after a 4xx. */
  download(url: string, options?: Parameters<Link["request"]>[2], method = "GET"): Buffer {
    const { status, body = "" } = this.request(method, url, options);
    if (status !== 200) throw new Stall(`${method} ${url}: HTTP ${status}`, status < 500);
    return Buffer.from(body);
  }

  private resolver(): Resolver {
    let failure = new Stall("it was given no DNS server");
    for (const server of this.addressing.dnsServers.filter((ip) => isIPv4(ip))) {
      try {
        const { resolver } = this.open(server, 53);
        if (resolver) return resolver;
      } catch (error) {
        if (!(error instanceof Stall)) throw error;
        failure = error;
      }
    }
    throw failure;
  }
}

/** The result, or undefined where the network fails. */
export function quietly<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof Stall) return undefined;
    throw error;
  }
}

function proxyFor({ protocol, hostname }: URL, proxy: ProxySettings = {}): URL | undefined {
  const address = protocol === "https:" ? proxy.httpsProxy : proxy.httpProxy;
  const exempts = (entry: string): boolean =>
    isCidr(entry) ? contains(entry, hostname) : entry === "*" || `.${hostname}`.endsWith(entry.replace(/^\.?/, "."));
  return address && !proxy.noProxy?.split(",").some(exempts) ? new URL(address) : undefined;
}
