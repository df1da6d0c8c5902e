/** This check finds a firewall that is one half of a CARP pair. */
import { type Check, fault } from "../../../../checks/check";
import { listed } from "../../../../checks/words";
import { TABLES } from "../../tables";
import { interfaces, rowsIfPermitted } from "./questions";

export const carpPair: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    const [all, vips] = await Promise.all([survey.ask(interfaces), rowsIfPermitted(survey, TABLES.vip)]);
    const live = all.flatMap(({ identifier, carpAddresses }) =>
      carpAddresses.map((each) => `${each} on ${identifier}`),
    );
    // While CARP is disabled for maintenance, its addresses are saved but not on the interfaces.
    const saved = vips.filter(({ mode }) => mode === "carp").map((row) => `${row.network} on ${row.interface}`);
    const shared = [...new Set([...live, ...saved])];
    if (shared.length === 0) return;
    yield fault(
      "opnsense",
      `OPNsense is one of a CARP pair, which is not supported: it shares ${listed(shared)}.`,
      "Set dns, dhcp and loadBalancer to external, and enter what `okd-site render` writes. A deploy writes to one firewall, " +
        "and a configuration sync would give the other HAProxy's frontends without their addresses, so that HAProxy could not start there. " +
        "If you accept that, or there is no second firewall, add carp-pair to skipChecks.",
    );
  },
};
