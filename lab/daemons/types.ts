/** A network service that runs on the text of its own configuration file: simulated, or the real program. */
export interface Daemon {
  readonly running: boolean;
  /** What the program's own syntax check would print for a fatal fault, or undefined when it accepts the text. */
  check(config: string): Promise<string | undefined>;
  /** Starts or reloads. When the configuration is fatal the daemon is left stopped, and nothing is thrown. */
  start(config: string): Promise<void>;
  stop(): Promise<void>;
  /** Sends a command to a real HAProxy's socket, and returns the answer. */
  ask?(command: string): Promise<string>;
}

export interface DnsServer {
  /** The A records of a name; empty when there are none or the server is stopped. */
  resolve(name: string): string[];
  /** The PTR records of an address, without the trailing dot. */
  reverse(ip: string): string[];
}

export interface DhcpRequest {
  readonly mac: string;
  /** The firewall's address and prefix on the network where the request arrives, such as 192.168.50.1/24. */
  readonly network: string;
  /** The server's addresses on that device, in the kernel's order. @default - `network` alone */
  readonly addresses?: readonly { readonly ip: string; readonly broadcast: string }[];
  /** The device on which it arrives. */
  readonly device: string;
  /** Option 77: "iPXE" from iPXE, absent from a firmware's own PXE client and from Linux. */
  readonly userClass?: string;
  /** Option 93: 0 for BIOS, 7 for x64 UEFI. */
  readonly architecture?: number;
}

export interface DhcpOffer {
  readonly ip: string;
  /** Option 28, which Kea does not send. */
  readonly broadcast?: string;
  readonly router?: string;
  readonly dnsServers: string[];
  readonly hostname?: string;
  readonly domain?: string;
  readonly bootFile?: string;
  readonly nextServer?: string;
  readonly leaseSeconds: number;
}

export interface DhcpServer {
  offer(request: DhcpRequest): DhcpOffer | undefined;
}

export interface Member {
  readonly name: string;
  readonly ip: string;
  readonly port: number;
}

export interface HealthCheck {
  readonly ip: string;
  readonly port: number;
  readonly tls: boolean;
  /** Absent for a plain connect check. */
  readonly http?: { readonly method: string; readonly path: string };
}

export interface LoadBalancer {
  /**
   * Where a connection from `source` to `ip:port` ends up. Only a frontend and a backend in TCP mode pass it on.
   * `passes` answers a health check; a member without a check counts as healthy.
   */
  route(source: string, ip: string, port: number, passes: (check: HealthCheck) => boolean): Member | undefined;
}
