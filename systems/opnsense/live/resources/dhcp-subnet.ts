import { dhcpSubnet } from "../../attributes";
import { designDnsmasq } from "../../dnsmasq";
import { designKea } from "../../kea";
import { TABLES } from "../../tables";
import { dhcpFault } from "../client/system";
import { notRunning, requireNoPendingStop, restart } from "./daemons";
import { ownedObjects } from "./owned-objects";

const daemonOf = (state?: { server: string }): "dnsmasq" | "kea" => (state?.server === "kea" ? "kea" : "dnsmasq");

const SERVERS = {
  dnsmasq: { tables: [TABLES.tag, TABLES.host, TABLES.option, TABLES.boot, TABLES.range], design: designDnsmasq },
  kea: { tables: [TABLES.keaSubnet, TABLES.keaOption, TABLES.keaReservation], design: designKea },
};

export const dhcpSubnetResource = ownedObjects(dhcpSubnet, {
  service: daemonOf,
  tables: (state) => SERVERS[daemonOf(state)].tables,
  design: (state, view) => SERVERS[daemonOf(state)].design(state, view),
  async require(client, state) {
    const fault = await dhcpFault(client, daemonOf(state), state.interface);
    if (fault) throw fault;
  },
  async unapplied(client, _, { state }) {
    if (daemonOf(state) === "dnsmasq") await requireNoPendingStop(client, "dnsmasq");
    // Neither server shows what it is running.
    return [];
  },
  notLive: (client, state) => notRunning(client, daemonOf(state)),
  activation: (client, next, former) => ({ activate: () => restart(client, daemonOf(next ?? former)) }),
});
