import { toRange } from "../../model/ipv4";
import type { Topology, Vm } from "../../model/topology";
import type { VmPlacement } from "../vm-props";
import type { CreatedHost, ExistingHost } from "../ignition-host";
import type { IProvider } from "../l1/resource";

export function derivePlacement({ site }: Topology, vm: Vm, provider?: IProvider): VmPlacement {
  const { endpoint, caFile, insecure, pool, ha, bridge = "", vlan } = site.proxmox ?? {};
  return {
    proxmox: { endpoint, caFile, insecure, provider },
    pool,
    ha,
    proxmoxNode: vm.proxmoxNode,
    vmId: vm.id,
    datastore: vm.datastore,
    bridge,
    vlan,
    mtu: site.network.mtu,
  };
}

export function deriveBootServer(topology: Topology, provider?: IProvider): CreatedHost | ExistingHost {
  const { site, bootVm } = topology;
  const { url = "", ssh = "", root = "", sshKeyFile, hostKey, imageUrl, imageSha512 } = site.bootHost;
  if (!bootVm) return { url, ssh, root, sshKeyFile, hostKey };
  const { fqdn, ip, mac } = bootVm;
  return {
    ...derivePlacement(topology, bootVm.vm, provider),
    name: fqdn,
    ip,
    mac,
    prefixLength: toRange(site.network.cidr).prefix,
    gateway: site.network.gateway,
    dnsServers: topology.dnsServers,
    ntpServers: site.network.ntpServers,
    bootstrapIp: site.bootstrap.ip,
    tftp: topology.tftpServer === ip,
    imageDatastore: site.proxmox?.imageDatastore,
    imageUrl,
    imageSha512,
    imageMinutes: site.timeouts.imageMinutes,
    sshKeys: site.sshKey === undefined ? undefined : [site.sshKey],
    generation: site.bootHost.generation,
    waitMinutes: site.timeouts.bootHostMinutes,
  };
}
