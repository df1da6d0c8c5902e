/** Finds the hosts, the datastores and the bridge on Proxmox. */
import { gibibytes, listed } from "../../checks/words";
import { SiteError } from "../../model/errors";
import type { Json } from "../../model/json";
import { FILL_IN } from "../../model/site/prepare";
import {
  type HostInventory,
  findImageDatastore,
  listBridgeChoices,
  rankDatastores,
} from "../../systems/proxmox/discovery";
import { ProxmoxClient } from "../../systems/proxmox/live/client";
import { readHosts, readOwnAuthority } from "../../systems/proxmox/live/client/inventory";
import { CALL_MS, type Notes, choose } from "./notes";
import { type Server, describeUnconfirmed, examineCertificate, findUntrusted } from "./trust";

export const AUTHORITY_FILE = "pve-root-ca.pem";
export const UNKNOWN_PROXMOX = { node: FILL_IN, datastore: FILL_IN, bridge: FILL_IN };

export interface FoundProxmox {
  /** These are the keys under `proxmox`, without `caFile`. */
  readonly keys: Json;
  /** The site's VMs can run on these hosts. */
  readonly hosts?: readonly HostInventory[];
  readonly addresses?: readonly string[];
  /** This is the bridge's MTU, if it sets one. */
  readonly mtu?: number;
  /** This authority, in PEM form, vouches for the confirmed certificate. */
  readonly authority?: string;
}

/** bpg/proxmox cannot pin a fingerprint, so the confirmed connection is used to fetch the authority. */
async function fetchAuthority(
  client: ProxmoxClient,
  server: Server,
  host: string,
  notes: Notes,
): Promise<string | undefined> {
  const authority = await readOwnAuthority(client, host);
  if (authority && !(await findUntrusted(server, authority))) return authority;
  notes.toDo.push(
    `Proxmox's own authority does not vouch for ${server.endpoint.host}. Use a host's own name or address as the endpoint, or set proxmox.caFile to the authority that signed its certificate.`,
  );
  return undefined;
}

function chooseDatastore(
  online: readonly HostInventory[],
  notes: Notes,
): { keys: Json; hosts: readonly HostInventory[] } {
  const [best, ...others] = rankDatastores(online);
  if (!best)
    throw new SiteError(
      "The token sees no active datastore for VM disks on Proxmox.",
      "Grant it Datastore.Audit and Datastore.AllocateSpace on /storage.",
    );
  const also =
    others.length > 0
      ? ` Others: ${listed(
          others.map(({ name }) => name),
          6,
        )}.`
      : "";
  notes.found.push(
    `The ${best.isShared ? "shared " : ""}datastore ${best.name}, with ${gibibytes(best.freeBytes)} free.${also}`,
  );
  const images = findImageDatastore(best.hosts);
  if (!images)
    notes.toDo.push('On Proxmox, under Datacenter: Storage, add the content "Import" to the datastore local.');
  return {
    keys: { datastore: best.name, ...(images && images !== "local" && { imageDatastore: images }) },
    hosts: best.hosts,
  };
}

export async function discoverProxmox(
  endpoint: URL,
  network: { readonly cidr?: string; readonly vlan?: number },
  notes: Notes,
): Promise<FoundProxmox> {
  const server = { title: "Proxmox", endpoint, shownAt: "the host's System: Certificates, or `pvenode cert info`" };
  const { kind, fingerprint } = await examineCertificate(server, notes);
  if (kind === "unconfirmed") {
    notes.toDo.push(describeUnconfirmed(server, fingerprint));
    return { keys: { ...UNKNOWN_PROXMOX, caFile: FILL_IN } };
  }
  const client = new ProxmoxClient({ endpoint: endpoint.origin, fingerprint, impatientMs: CALL_MS });
  const { online, offline } = await readHosts(client);
  const described = online.map(({ name, freeMiB }) => `${name} (${gibibytes(freeMiB * 2 ** 20)} of memory free)`);
  notes.found.push(`On Proxmox: ${listed(described, 12)}.${offline.length > 0 ? ` Offline: ${listed(offline)}.` : ""}`);
  const { keys, hosts } = chooseDatastore(online, notes);

  const choices = new Map(listBridgeChoices(hosts, network).map((each) => [each.name, each]));
  if (choices.size === 0)
    notes.toDo.push("The token sees no bridge that every host has. Grant it SDN.Use on the nodes' bridge.");
  const bridge = await choose("the nodes' bridge", choices, notes);
  if (bridge) notes.found.push(`The bridge ${bridge.name}${bridge.vlan ? `, with the VLAN tag ${bridge.vlan}` : ""}.`);
  const authority = fingerprint && (await fetchAuthority(client, server, hosts[0]?.name ?? "", notes));
  return {
    keys: {
      ...keys,
      bridge: bridge?.name ?? FILL_IN,
      ...(bridge?.vlan && { vlan: bridge.vlan }),
      ...(fingerprint && !authority && { caFile: FILL_IN }),
    },
    hosts,
    addresses: online.flatMap(({ addresses }) => addresses),
    mtu: bridge?.mtu,
    authority,
  };
}
