// The whole site in TypeScript. The props are the keys of a site file.
import { App } from "cdktf";
import { ClusterHook, OkdSiteStack, type TfProxmoxVm } from "cdktf-okd-site";

const app = new App();
const stack = new OkdSiteStack(app, "okd-site", {
  name: "prod02",
  baseDomain: "okd.example.net",
  release: "4.19.0-okd-scos.15",
  sshKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOxS6abGxuCGkFIqur+6rErxPAn54/dborko54c/38pu admin@example.com",
  network: { cidr: "192.168.50.0/24", gateway: "192.168.50.1", apiVip: "192.168.50.10", ingressVip: "192.168.50.6" },
  proxmox: { endpoint: "https://192.168.50.2:8006", node: "pve", datastore: "local-lvm", bridge: "vmbr0" },
  opnsense: { endpoint: "https://192.168.50.1:8443", interface: "lan" },
  bootHost: { ip: "192.168.50.5" },
  bootstrap: { ip: "192.168.50.14" },
  controlPlane: { nodes: { "master-0": "192.168.50.11", "master-1": "192.168.50.12", "master-2": "192.168.50.13" } },
  workers: { nodes: { "worker-0": "192.168.50.21", "worker-1": "192.168.50.22" } },
});

// One call adds the VM, the DNS records, the reservation, the pool entries and the boot files.
stack.site.addWorker("storage-0", { ip: "192.168.50.31", dataDisksGiB: [100] });
stack.site.dns?.addRecord("nas", { ip: "192.168.50.40" });

// What has no prop is set on the Terraform resource itself. The rest of the cpu block stays.
const vm = stack.site.getNode("storage-0").vm?.node.defaultChild as TfProxmoxVm;
vm.addOverride("cpu.numa", true);

new ClusterHook(stack, "label-storage", {
  cluster: stack.site,
  command: "oc label node storage-0.prod02.okd.example.net node-role.kubernetes.io/storage= --overwrite",
});

app.synth();
