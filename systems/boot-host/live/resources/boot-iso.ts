import type { State } from "../../../../model/attributes";
import { type Resource, UNKNOWN } from "../../../../provider/protocol/types";
import { type Session, type SiteContext, known } from "../../../../provider/session";
import { bootIso } from "../../attributes";
import { buildIso } from "./stock-iso";

type Iso = State<typeof bootIso.attributes>;

async function upload(iso: Iso, { provider, signal }: SiteContext): Promise<Iso> {
  const image = await buildIso(iso.stock, iso.script, provider.egress(iso.egress), signal);
  await known(provider.proxmox(iso.proxmox)).uploadIso(iso.proxmox_node, iso.datastore, iso.file_name, image);
  return iso;
}

export const bootIsoResource: Resource<typeof bootIso.attributes, Session> = {
  declaration: bootIso,
  async read(state, { provider }) {
    const { proxmox, proxmox_node, datastore } = state;
    const volumes = await provider.once(["isos", proxmox, proxmox_node, datastore], () =>
      provider.proxmox(proxmox)?.isoIds(proxmox_node, datastore),
    );
    return !volumes || volumes.includes(state.volume_id) ? state : null;
  },
  plan({ planned }) {
    const { datastore, file_name } = planned;
    planned.volume_id = datastore === UNKNOWN || file_name === UNKNOWN ? UNKNOWN : `${datastore}:iso/${file_name}`;
  },
  create: upload,
  update: (planned, _, context) => upload(planned, context),
  async delete({ proxmox, proxmox_node, datastore, volume_id, vm_id }, { provider }) {
    const client = known(provider.proxmox(proxmox));
    // The ISO is ejected first, since Proxmox does not start a VM whose ISO is missing.
    if (vm_id !== null) await client.eject(vm_id, volume_id);
    await client.deleteIso(proxmox_node, datastore, volume_id);
  },
};
