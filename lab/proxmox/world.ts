import { EventEmitter } from "node:events";
import type { Clock } from "../clock";
import { type Acl, SITE_PRIVILEGES } from "./access";
import { createHosts, type Host } from "./host";
import { Samples } from "./samples";
import type { Task } from "./tasks";
import type { Vm } from "./vm";

export interface ProxmoxProps {
  /** The whole token: `user@realm!id=secret`. */
  readonly token: string;
  readonly clock: Clock;
  readonly hosts: readonly string[];
  /** Storages for VM disks. Every host also has `local`, for ISO files and disk images. */
  readonly datastores: readonly string[];
  readonly bridges: readonly string[];
  /** Stands for the hosts' way to the Internet. A `.qcow2` file must look like one: see `qcow2Image`. */
  readonly download: (url: string) => Promise<Buffer>;
}

export interface HaEntry {
  state: string;
  readonly comment?: string;
}

export interface MappedDevice {
  readonly host: string;
  /** Why the hardware no longer fits the mapping. */
  mismatch?: string;
}

/** What the API shows and changes. Setting a field brings about a fault. */
export class World extends EventEmitter<Record<"start" | "stop" | "destroy", [Vm]>> {
  token: string;
  version = "9.1.1";
  /** In PEM form. */
  authority?: string;
  /** Every resource mapping is open to the token, so that passthrough can be rehearsed. */
  privileges: Acl = { "/": [...SITE_PRIVILEGES], "/mapping": ["Mapping.Use"] };
  download: ProxmoxProps["download"];
  /** How long a download task says that it took. Nobody really waits. */
  downloadSeconds = 1;
  readonly clock: Clock;
  readonly hosts: Map<string, Host>;
  readonly vms = new Map<number, Vm>();
  readonly pools = new Set<string>();
  readonly mappings = new Map<string, MappedDevice[]>();
  /** By VM id. */
  readonly ha = new Map<number, HaEntry>();
  readonly tasks = new Map<string, Task>();
  readonly samples: Samples;

  constructor(props: ProxmoxProps) {
    super();
    this.token = props.token;
    this.clock = props.clock;
    this.samples = new Samples(this.vms, this.clock);
    this.download = props.download;
    this.hosts = createHosts(props.hosts, props.datastores, props.bridges);
  }

  /** A host's time of day, in seconds. */
  timeOn(host: Host): number {
    return Math.floor((this.clock.now().getTime() + host.clockOffsetMs) / 1000);
  }
}
