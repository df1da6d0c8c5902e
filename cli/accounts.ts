/** The steps that make the two API accounts. The manual says what each privilege is for. */

export const PROXMOX_COMMANDS = [
  'pveum role add OkdVms --privs "VM.Allocate VM.Audit VM.Migrate VM.PowerMgmt \\',
  "  VM.Config.CDROM VM.Config.CPU VM.Config.Cloudinit VM.Config.Disk \\",
  '  VM.Config.HWType VM.Config.Memory VM.Config.Network VM.Config.Options"',
  'pveum role add OkdDisks --privs "Datastore.AllocateSpace Datastore.Audit"',
  'pveum role add OkdImages --privs "Datastore.Allocate \\',
  '  Datastore.AllocateSpace Datastore.AllocateTemplate Datastore.Audit"',
  'pveum role add OkdBridge --privs "SDN.Use"',
  'pveum role add OkdHosts --privs "Sys.Audit Sys.AccessNetwork"',
  "pveum user add okd@pve",
  "pveum acl modify /vms --users okd@pve --roles OkdVms",
  "pveum acl modify /storage --users okd@pve --roles OkdDisks",
  "pveum acl modify /storage/local --users okd@pve --roles OkdImages",
  "pveum acl modify /sdn/zones --users okd@pve --roles OkdBridge",
  "pveum acl modify /nodes --users okd@pve --roles OkdHosts",
  "pveum user token add okd@pve site --privsep 0",
];

export const OPNSENSE_PRIVILEGES = [
  "Lobby: Dashboard",
  "Diagnostics: ARP Table",
  "Diagnostics: Netstat",
  "Firewall: Rules [new]",
  "Interfaces: Virtual IPs: Settings",
  "Services: DHCP: Kea(v4)",
  "Services: Dnsmasq DNS/DHCP: Settings",
  "Services: HAProxy",
  "Services: Unbound",
  "Status: Interfaces",
];

const indent = (lines: readonly string[]): string[] => lines.map((line) => `     ${line}`);

export function renderAccountSteps(): string {
  return [
    "1. As root on a Proxmox host, run:",
    ...indent(PROXMOX_COMMANDS),
    "2. On OPNsense, install os-haproxy under System: Firmware: Plugins.",
    "3. Under System: Access: Users, add a user okd with these privileges:",
    ...indent(OPNSENSE_PRIVILEGES),
    '   Before 26.1, "Firewall: Rules [new]" is "Firewall: Automation: Filter".',
    '   A CARP pair also needs "System: High Availability" and "Status: HA backup".',
    "4. In that user's row, create and download an API key.",
    "5. Where you deploy, run this with your own addresses and values:",
    ...indent([
      "export PROXMOX_VE_ENDPOINT=https://PROXMOX:8006",
      "export PROXMOX_VE_API_TOKEN='okd@pve!site=THE-PRINTED-VALUE'",
      "export OPNSENSE_URI=https://OPNSENSE:8443",
      "export OPNSENSE_API_KEY='THE-KEY' OPNSENSE_API_SECRET='THE-SECRET'",
    ]),
  ].join("\n");
}
