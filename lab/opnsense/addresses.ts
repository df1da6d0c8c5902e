import { addressOf, bitsOf, boundsOf, toAddress } from "../daemons/ipv4";
import type { State } from "./state";

export interface LiveAddress {
  readonly ip: string;
  readonly bits: number;
  /** As FreeBSD derives it from the mask, which makes a /32 its own broadcast address. */
  readonly broadcast: string;
  /** The CARP group that carries it. */
  readonly vhid?: string;
  readonly interfaceKey: string;
  readonly device: string;
}

/** The addresses that the kernel has now: those of the interfaces, and the VIPs that were applied. */
export class LiveAddresses {
  private readonly byIp = new Map<string, LiveAddress>();
  private readonly listeners: ((addresses: LiveAddress[]) => unknown)[] = [];

  constructor(private readonly state: State) {
    for (const [key, { address }] of Object.entries(state.interfaces)) this.add(key, address);
  }

  has(ip: string): boolean {
    return this.byIp.has(ip);
  }

  list(): LiveAddress[] {
    return [...this.byIp.values()];
  }

  /** The reconfigure that caused the change waits for a listener's promise. */
  onChange(listener: (addresses: LiveAddress[]) => unknown): void {
    this.listeners.push(listener);
  }

  /**
   * Removes the marked addresses and adds the missing ones. What is missing is judged before the removal, so an
   * address that is both marked and configured stays away until the next time.
   */
  async apply(): Promise<void> {
    const before = new Map(this.byIp);
    for (const ip of [...this.state.vipMarkers.values()].flat()) this.byIp.delete(ip);
    this.state.vipMarkers.clear();
    for (const { subnet = "", subnet_bits: bits, interface: key = "", mode, vhid } of this.state.rows("vip")) {
      const live = before.get(subnet);
      const isSet = live?.bits === Number(bits) && live.interfaceKey === key && live.vhid === (vhid || undefined);
      if (mode !== "proxyarp" && !isSet) {
        this.add(key, `${subnet}/${bits}`, vhid || undefined);
      }
    }
    const same = before.size === this.byIp.size && this.list().every((address) => before.get(address.ip) === address);
    if (!same) await this.announce();
  }

  async remove(ips: readonly string[]): Promise<void> {
    if (ips.filter((ip) => this.byIp.delete(ip)).length > 0) await this.announce();
  }

  /** Gives an interface another address of its own, which stays the first that the kernel lists. */
  async readdress(interfaceKey: string, former: string, cidr: string): Promise<void> {
    const others = this.list().filter(({ ip }) => ip !== addressOf(former));
    this.byIp.clear();
    this.add(interfaceKey, cidr);
    for (const address of others) this.byIp.set(address.ip, address);
    await this.announce();
  }

  private async announce(): Promise<void> {
    for (const listener of this.listeners) await listener(this.list());
  }

  private add(interfaceKey: string, cidr: string, vhid?: string): void {
    const [device = ""] = this.state.devices(interfaceKey);
    const [ip, bits] = [addressOf(cidr), bitsOf(cidr)];
    // The kernel lists an address last, also one that it had before with another mask.
    this.byIp.delete(ip);
    this.byIp.set(ip, { ip, bits, broadcast: toAddress(boundsOf(cidr)[1]), vhid, interfaceKey, device });
  }
}
