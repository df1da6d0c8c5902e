import type { State } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { haproxy } from "../../attributes";
import { designHaproxy, haproxyName } from "../../haproxy";
import { markOn } from "../../ownership";
import { type Row, TABLES } from "../../tables";
import type { OpnsenseClient } from "../client/client";
import { readInterfaces, readServiceStatus } from "../client/system";
import { requireSaved, readRows } from "../client/tables";
import { SERVICE, notRunning, requireNoPendingStop, restart } from "./daemons";
import { ownedObjects } from "./owned-objects";

type Frontends = State<typeof haproxy.attributes>["frontends"];

const listeners = async (client: OpnsenseClient): Promise<Row[]> =>
  (await readRows(client, TABLES.frontend)).filter(({ enabled }) => enabled === "1");

async function switchTo(client: OpnsenseClient, enabled: boolean): Promise<void> {
  requireSaved(
    await client.write("haproxy/settings/set", { haproxy: { general: { enabled: enabled ? "1" : "0" } } }),
    "HAProxy's switch",
  );
}

/** The syntax is checked first, since a reload with a bad file silently keeps the old one. */
async function requireValid(client: OpnsenseClient, mayMend: (alert: string) => boolean = () => false): Promise<void> {
  const { result } = await client.call<{ result?: string }>("haproxy/service/configtest");
  const alerts = (result ?? "").split("\n").filter((line) => line.includes("ALERT"));
  if (alerts.length === 0 || alerts.some(mayMend)) return;
  throw new SiteError(
    `HAProxy refuses the configuration: ${alerts[0]?.replace(/^.*?\) : /, "")}`,
    "If that names an object of yours, correct it under Services: HAProxy: Settings.",
  );
}

/** The syntax check binds nothing, and a failed bind takes down every other public service too. */
async function requireBindable(client: OpnsenseClient, frontends: Frontends): Promise<void> {
  const binds = Object.entries(frontends).filter(([, { ip }]) => ip !== "0.0.0.0" && !ip.startsWith("127."));
  if (binds.length === 0) return;
  const own = (await readInterfaces(client)).flatMap(({ addresses }) => addresses);
  const absent = binds.find(([, { ip }]) => !own.some((address) => address.startsWith(`${ip}/`)));
  if (!absent) return;
  throw new SiteError(
    `The frontend ${absent[0]} is to listen on ${absent[1].ip}, which the ${client.isPeer ? "peer" : "firewall"} does not have.`,
    client.isPeer
      ? "Bind it to a VirtualIp that has a vhid."
      : "Bind it to a VirtualIp, or to the address of an interface.",
  );
}

/** Lists the lines in which the staged file differs from the running one. */
async function changedLines(client: OpnsenseClient): Promise<string[]> {
  const { response = "" } = await client.call<{ response?: string }>("haproxy/export/diff");
  return response.split("\n").filter((line) => /^[+-](?!--|\+\+)\s*[^\s#]/.test(line));
}

export const haproxyResource = ownedObjects(haproxy, {
  service: () => "haproxy",
  tables: () => [TABLES.healthCheck, TABLES.server, TABLES.backend, TABLES.frontend],
  design: designHaproxy,

  async require(client, { frontends, adopt }) {
    if (Object.keys(frontends).length === 0 || (await readServiceStatus(client, "haproxy")) !== "disabled") return;
    const binds = Object.values(frontends).map(({ ip, port }) => `${ip}:${port}`);
    const dormant = (await listeners(client)).find(
      (row) => !markOn(TABLES.frontend, row) && !(binds.includes(row.bind ?? "") && adopt !== false),
    );
    if (!dormant) return;
    throw new SiteError(
      `HAProxy is switched off, and switching it on would also start the public service ${dormant.name} on ${dormant.bind}.`,
      "Enable HAProxy yourself, or disable that service.",
    );
  },

  requireOfPeer: (peer, { frontends }) => requireBindable(peer, frontends),

  async unapplied(client, view, { state, hasDrifted }) {
    await requireNoPendingStop(client, "haproxy");
    if ((await readServiceStatus(client, "haproxy")) !== "running") return [];
    const names = Object.keys(state.backends).map((key) => haproxyName(state, key));
    // Only the syntax check stages what is saved. A fault in our own objects is let through, since this change may mend
    // it.
    await requireValid(client, (alert) => hasDrifted || names.some((name) => alert.includes(name)));
    // The lines themselves may hold passwords, so they are not quoted.
    const changed = await changedLines(client);
    const named = new Set(changed.map((line) => /^.\s*(?:frontend|backend|server) (\S+)/.exec(line)?.[1]));
    const theirs = [TABLES.frontend, TABLES.backend, TABLES.server].flatMap((table) =>
      view.others(table).flatMap(({ name }) => (named.has(name) ? `the ${table.label} ${name}` : [])),
    );
    return theirs.length === 0 && changed.length > 0 && !hasDrifted
      ? ["what Services: HAProxy: Config Export shows as the diff"]
      : theirs;
  },

  async notLive(client, state) {
    if (Object.keys(state.frontends).length === 0) return {};
    const stopped = await notRunning(client, "haproxy");
    if (SERVICE in stopped) return stopped;
    const changed = await changedLines(client);
    const isBehind = (key: string): boolean =>
      changed.some((line) =>
        new RegExp(`^.\\s*(backend|server) ${haproxyName(state, key).replaceAll(".", "\\.")}(-|\\s*$)`).test(line),
      );
    return Object.fromEntries(
      Object.keys(state.backends)
        .filter(isBehind)
        .map((key) => [`backend ${key}`, "HAProxy runs an older configuration"]),
    );
  },

  activation(client, next, former) {
    let wasEnabled: boolean | undefined;
    return {
      async prepare() {
        const isEnabled = (await readServiceStatus(client, "haproxy")) !== "disabled";
        const services = await listeners(client);
        const isIdle = services.length === 0;
        const shouldBe = next
          ? isEnabled || Object.keys(next.frontends).length > 0
          : isEnabled && !(former?.switched_on && isIdle);
        // A killed run may have switched HAProxy on without recording that, so the flag depends on whether it serves
        // others.
        const servesOthers = isEnabled && services.some((row) => !markOn(TABLES.frontend, row));
        if (next && !former) next.switched_on = shouldBe && !servesOthers;
        if (shouldBe !== isEnabled) {
          wasEnabled = isEnabled;
          await switchTo(client, shouldBe);
        }
        if (!shouldBe) return;
        await requireValid(client);
        await requireBindable(client, next?.frontends ?? {});
      },
      activate: () => restart(client, "haproxy"),
      async undo() {
        if (wasEnabled !== undefined) await switchTo(client, wasEnabled);
        // The syntax check renders the staged file again, which would otherwise keep the objects that were rolled back.
        await client.call("haproxy/service/configtest");
      },
    };
  },
});
