/** Everything around the sites' nodes, cabled together. */
import { isIPv4 } from "node:net";
import { contains } from "../../model/ipv4";
import { type Topology, listMachines } from "../../model/topology";
import type { Cabling } from "../machines";
import type { Segment } from "../machines/link";
import { Network, type Refusal } from "../network";
import { INTERNET_ADDRESS, type Internet } from "../network/internet";
import type { Listener } from "../network/listeners";
import type { Opnsense } from "../opnsense";
import type { Identity } from "../pki";
import type { Nic, Proxmox } from "../proxmox";
import { spareAddresses } from "./addresses";
import { BootHosts } from "./boot-hosts";
import { type Apis, Endpoints } from "./endpoints";
import { Hypervisor } from "./hypervisor";
import { Services } from "./services";

export interface WorldProps {
  readonly opnsense: Opnsense;
  readonly proxmox: Proxmox;
  readonly internet: Internet;
  readonly apis: Apis;
  readonly authority: Identity;
  readonly agentKey: string;
}

export class World implements Cabling {
  readonly network: Network = new Network((from, ip, port) => this.services.permits(from, ip, port));
  readonly internet: Internet;
  readonly endpoints: Endpoints;
  readonly services: Services;
  readonly bootHosts: BootHosts;
  readonly hypervisor: Hypervisor;
  sites: readonly Topology[] = [];

  constructor({ opnsense, proxmox, internet, apis, authority, agentKey }: WorldProps) {
    const { network } = this;
    this.internet = internet;
    this.endpoints = new Endpoints(network, internet, authority, apis, opnsense);
    this.services = new Services(opnsense, network, internet);
    this.bootHosts = new BootHosts(proxmox, network, this, agentKey);
    this.hypervisor = new Hypervisor(proxmox);
    network.attach((ip) => (ip === INTERNET_ADDRESS ? (port, from) => this.outside(from, ip, port) : undefined));
  }

  async setSites(sites: readonly Topology[]): Promise<void> {
    this.sites = sites;
    this.hypervisor.fit(sites);
    this.bootHosts.setSites(sites);
    await Promise.all([this.services.setSites(sites), this.endpoints.setSites(sites), this.internet.publish(sites)]);
  }

  segmentAt({ bridge, vlan, mac }: Nic): Segment | undefined {
    const attached = this.sites.filter(({ site }) => site.proxmox?.bridge === bridge && site.proxmox?.vlan === vlan);
    const site = attached.find((each) => listMachines(each).some((machine) => machine.mac === mac)) ?? attached[0];
    return site && this.segmentOf(site);
  }

  segmentOf(site: Topology): Segment {
    const { cidr, gateway, mtu } = site.site.network;
    return {
      cidr,
      mtu,
      gateway,
      network: this.network,
      offer: (client) => this.services.offer(site, client),
      tftp: (server, file) => this.bootHosts.tftp(server, file),
    };
  }

  /** A connection from the deploying machine. It is on the machine network, and cannot resolve the cluster's names. */
  openFromDeployer(host: string, port: number): { from: string; end: Listener | Refusal } {
    // The deploying machine resolves the name in a kubeconfig.
    const api = this.sites.find(({ domain }) => host === `api.${domain}`)?.apiVip;
    const ip = isIPv4(host) ? host : (this.network.names.get(host) ?? api);
    const home =
      this.sites.find(({ site }) => ip && contains(site.network.cidr, ip)) ??
      this.sites.find(({ site }) => !site.proxy) ??
      this.sites[0];
    const from = home ? spareAddresses(home.site.network.cidr, this.sites).deployer : "127.0.0.1";
    if (ip) return { from, end: this.network.open(from, ip, port) };
    return { from, end: this.outside(from, host, port) ?? "no such address in the lab" };
  }

  private outside(from: string, host: string, port: number): Listener | undefined {
    const isOpen = this.sites.some(({ site }) => !site.proxy && contains(site.network.cidr, from));
    return isOpen ? this.internet.listener(host, port) : undefined;
  }
}
