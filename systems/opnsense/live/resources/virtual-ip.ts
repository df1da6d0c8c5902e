import { SiteError } from "../../../../model/errors";
import { isIpv4, toRange } from "../../../../model/ipv4";
import { virtualIp } from "../../attributes";
import { type Alias, designVip } from "../../interfaces";
import { findMissingGroup } from "../../pair";
import { TABLES } from "../../tables";
import { describeWrongPrefix } from "../../vip-prefix";
import type { OpnsenseClient } from "../client/client";
import { readInterfaces } from "../client/system";
import { readRows } from "../client/tables";
import { ownedObjects } from "./owned-objects";
import { refuse } from "./pair-guard";

/** Finds the alias as the interface has it now, with its prefix length. */
async function findLive(client: OpnsenseClient, alias: Alias): Promise<string | undefined> {
  const found = (await readInterfaces(client)).find(({ identifier }) => identifier === alias.interface);
  return found?.addresses.find((address) => address.startsWith(`${alias.ip}/`));
}

async function notLive(client: OpnsenseClient, alias: Alias): Promise<Record<string, string>> {
  const [live, rows] = await Promise.all([findLive(client, alias), readRows(client, TABLES.vip)]);
  if (!live) return { [alias.ip]: `the address is not on ${alias.interface}` };
  const carried = (await readInterfaces(client)).flatMap(({ carp }) => carp).find(({ address }) => address === live);
  if (alias.vhid && carried?.vhid !== String(alias.vhid))
    return { [alias.ip]: `the running address is not in the CARP group ${alias.vhid}` };
  const saved = rows.find(({ subnet }) => subnet === alias.ip);
  if (!saved || saved.network === live) return {};
  const wrong = describeWrongPrefix(String(toRange(live).prefix), saved.subnet_bits ?? "", alias.interface);
  return { [alias.ip]: `the running address ${wrong}` };
}

export const virtualIpResource = ownedObjects(virtualIp, {
  service: () => "vip",
  tables: () => [TABLES.vip],
  design: designVip,
  async require(client, alias) {
    const interfaces = await readInterfaces(client);
    if (!interfaces.some(({ identifier }) => identifier === alias.interface)) {
      const choices = interfaces.map(({ identifier, description }) => `${identifier} (${description})`).join(", ");
      throw new SiteError(`OPNsense has no interface ${alias.interface}.`, `Use one of its identifiers: ${choices}.`);
    }
    const missing = alias.vhid && findMissingGroup(await readRows(client, TABLES.vip), alias.interface, alias.vhid);
    if (missing) refuse("carp-group", [missing]);
    // OPNsense would save this, and take the address away from the interface when the alias is deleted.
    const primary = interfaces.find(({ primary }) => primary?.startsWith(`${alias.ip}/`));
    if (primary && !(await readRows(client, TABLES.vip)).some(({ subnet }) => subnet === alias.ip)) {
      throw new SiteError(
        `${alias.ip} is the firewall's own address on ${primary.identifier}.`,
        "Give the virtual IP a free address.",
      );
    }
  },
  async unapplied(client, view) {
    const live = (await readInterfaces(client)).flatMap(({ addresses }) => addresses);
    return view
      .others(TABLES.vip)
      .filter(({ mode, subnet = "", network = "" }) => mode !== "proxyarp" && isIpv4(subnet) && !live.includes(network))
      .map(({ network }) => `the virtual IP ${network}`);
  },
  notLive,
  activation(client, next, former) {
    async function activate(): Promise<void> {
      const apply = (): Promise<unknown> => client.write("interfaces/vip_settings/reconfigure");
      await apply();
      // An address that was deleted and added again in between comes back only at a second run.
      const saved = await readRows(client, TABLES.vip);
      const alias = [next, former].find((each) => saved.some(({ subnet }) => subnet === each?.ip));
      if (alias && !(await findLive(client, alias))) await apply();
    }
    // A delete queues the address for removal, and saving it again does not cancel that. The undo therefore applies at
    // once, since anyone's next apply would take the address away.
    return { activate, undo: former && activate };
  },
});
