import { bootHostReaders } from "../systems/boot-host/review";
import { okdReaders } from "../systems/okd/review";
import { opnsenseReaders } from "../systems/opnsense/review";
import { proxmoxReaders } from "../systems/proxmox/review";

/** The reader of each resource type that the review can explain. */
export const READERS = new Map(
  Object.entries({ ...okdReaders, ...proxmoxReaders, ...bootHostReaders, ...opnsenseReaders }),
);
