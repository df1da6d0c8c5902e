import { sha256 } from "../../model/hash";
import { findVolume, type Host, type Volume } from "./host";
import { isDrive, isNic } from "./options";
import { MIB, parseDrive, parseNic, parseProperties, type Properties, splitList } from "./property-string";

export interface Nic {
  /** Such as `net0`. */
  readonly device: string;
  /** In lower case. */
  readonly mac: string;
  readonly bridge?: string;
  readonly vlan?: number;
  /** Absent where the port takes its bridge's. */
  readonly mtu?: number;
  readonly connected: boolean;
}

export interface CloudInit {
  /** A hash of everything that the guest is told. */
  readonly instanceId: string;
  readonly user?: string;
  readonly sshKeys: string[];
  /** With its prefix length, or `dhcp`. */
  readonly address?: string;
  readonly gateway?: string;
  readonly dnsServers: string[];
  readonly upgrade: boolean;
}

export const isCloudInitVolume = (volid = ""): boolean => /[:/](vm-\d+-)?cloudinit(\.\w+)?$/.test(volid);

/** A VM. Its getters read the configuration that it runs with, not the changes that wait for a restart. */
export class Vm {
  running = false;
  startedAt = 0;
  /** Of the QEMU process, so each start has another. */
  pid = 1000;
  pool?: string;
  config: Properties = {};
  /** Changes that wait for the next start. An undefined value is a deletion. */
  readonly pending = new Map<string, string | undefined>();

  constructor(
    readonly id: number,
    public hardware: Host,
  ) {}

  get host(): string {
    return this.hardware.name;
  }

  get name(): string {
    return this.config.name ?? `VM ${this.id}`;
  }

  /** The configuration with its pending changes, which is what the API shows by default. */
  get upcoming(): Properties {
    const merged = { ...this.config, ...Object.fromEntries(this.pending) };
    return Object.fromEntries(Object.entries(merged).filter(([, value]) => value !== undefined));
  }

  get firmware(): "bios" | "uefi" {
    return this.config.bios === "ovmf" ? "uefi" : "bios";
  }

  get secureBoot(): boolean {
    return this.firmware === "uefi" && parseDrive(this.config.efidisk0)["pre-enrolled-keys"] === "1";
  }

  get cpuType(): string {
    return parseProperties(this.config.cpu, "cputype").cputype ?? "kvm64";
  }

  get vcpus(): number {
    return Number(this.config.cores ?? 1) * Number(this.config.sockets ?? 1);
  }

  get memoryBytes(): number {
    return Number(parseProperties(this.config.memory, "current").current ?? 512) * MIB;
  }

  get bootOrder(): string[] {
    return splitList(parseProperties(this.config.boot).order);
  }

  get nics(): Nic[] {
    return Object.keys(this.config)
      .filter(isNic)
      .sort()
      .map((device) => {
        const { macaddr = "", bridge, tag, mtu = "1", link_down } = parseNic(this.config[device]);
        return {
          device,
          mac: macaddr.toLowerCase(),
          bridge,
          vlan: tag ? Number(tag) : undefined,
          mtu: mtu === "1" ? undefined : Number(mtu),
          connected: link_down !== "1",
        };
      });
  }

  /** Every drive's members, by interface. */
  get drives(): [device: string, drive: Properties][] {
    return Object.keys(this.config)
      .filter(isDrive)
      .sort()
      .map((device) => [device, parseDrive(this.config[device])]);
  }

  /** The attached hard disks, by interface. */
  get disks(): Map<string, Volume> {
    return this.volumesOf("images");
  }

  /** The ISO files in the CD drives, by interface. */
  get cdroms(): Map<string, Volume> {
    return this.volumesOf("iso");
  }

  /** Undefined without a cloud-init drive, since the guest then sees none of these settings. */
  get cloudInit(): CloudInit | undefined {
    if (!this.drives.some(([, { file }]) => isCloudInitVolume(file))) return undefined;
    const { ciuser, sshkeys = "", ipconfig0, nameserver, ciupgrade } = this.config;
    const { ip, gw } = parseProperties(ipconfig0);
    const search = this.config.searchdomain ?? this.hardware.searchDomain;
    return {
      instanceId: sha256([this.name, this.nics[0]?.mac, ciuser, sshkeys, ipconfig0, nameserver, search].join("\n")),
      user: ciuser,
      sshKeys: decodeURIComponent(sshkeys).split("\n").filter(Boolean),
      address: ip,
      gateway: gw,
      dnsServers: splitList(nameserver),
      upgrade: ciupgrade !== "0",
    };
  }

  private volumesOf(content: string): Map<string, Volume> {
    return new Map(
      this.drives.flatMap(([device, { file }]): [string, Volume][] => {
        const volume = device === "efidisk0" || isCloudInitVolume(file) ? undefined : findVolume(this.hardware, file);
        return volume?.content === content ? [[device, volume]] : [];
      }),
    );
  }
}
