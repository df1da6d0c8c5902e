import { dhcpSubnet } from "../../attributes";
import { designDnsmasq } from "../../dnsmasq";
import { designKea } from "../../kea";
import { TABLES } from "../../tables";
import { dhcpFault } from "../client/system";
import { notRunning, requireNoPendingStop, restart } from "./daemons";
import { ownedObjects } from "./owned-objects";

const chooseDaemon = (state?: { server: string }): "dnsmasq" | "kea" => (state?.server === "kea" ? "kea" : "dnsmasq");

const SERVERS = {
  dnsmasq: { tables: [TABLES.tag, TABLES.host, TABLES.option, TABLES.boot, TABLES.range], design: designDnsmasq },
  kea: { tables: [TABLES.keaSubnet, TABLES.keaOption, TABLES.keaReservation], design: designKea },
};

export const dhcpSubnetResource = ownedObjects(dhcpSubnet, {
  service: chooseDaemon,
  tables: (state) => SERVERS[chooseDaemon(state)].tables,
  design: (state, view) => SERVERS[chooseDaemon(state)].design(state, view),
  async require(client, state) {
    const fault = await dhcpFault(client, chooseDaemon(state), state.interface);
    if (fault) throw fault;
  },
  async unapplied(client, _, { state }) {
    if (chooseDaemon(state) === "dnsmasq") await requireNoPendingStop(client, "dnsmasq");
    // Neither server shows its running configuration, so unapplied changes cannot be listed.
    return [];
  },
  notLive: (client, state) => notRunning(client, chooseDaemon(state)),
  activation: (client, next, former) => ({ activate: () => restart(client, chooseDaemon(next ?? former)) }),
});
