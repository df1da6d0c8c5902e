import { bootHostReaders } from "../systems/boot-host/review";
import { accessReaders } from "../systems/okd/access/review";
import { okdReaders } from "../systems/okd/review";
import { opnsenseReaders } from "../systems/opnsense/review";
import { proxmoxReaders } from "../systems/proxmox/review";

/** The review can explain the resource types that have a reader here. */
export const READERS = new Map(
  Object.entries({ ...okdReaders, ...accessReaders, ...proxmoxReaders, ...bootHostReaders, ...opnsenseReaders }),
);
