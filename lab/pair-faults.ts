/** Faults of a CARP pair, and their ends, for `lab --inject`. */
import { SiteError } from "../model/errors";
import type { Opnsense } from "./opnsense";

interface PairFault {
  readonly description: string;
  apply(lab: { readonly opnsense: Opnsense }): void;
}

function onPair(description: string, change: (primary: Opnsense["ha"], peer: Opnsense["ha"]) => unknown): PairFault {
  return {
    description,
    apply({ opnsense }) {
      if (!opnsense.peer)
        throw new SiteError(
          "This fault needs a firewall pair, and the site has none.",
          "Add opnsense.peer to the site file.",
        );
      change(opnsense.ha, opnsense.peer.ha);
    },
  };
}

export const PAIR_FAULTS: Readonly<Record<string, PairFault>> = {
  failover: onPair(
    "The primary firewall enters CARP's maintenance mode, and its peer takes over.",
    (primary) => (primary.isInMaintenance = true),
  ),
  "primary-down": onPair(
    "The primary firewall is down, and its peer takes over.",
    (primary) => (primary.isDown = true),
  ),
  "peer-down": onPair("The peer firewall is down.", (_, peer) => (peer.isDown = true)),
  "sync-lost": onPair("The configuration sync fails without saying so.", (primary) => (primary.losesSyncs = true)),
  "pair-restored": onPair("Both firewalls are up, the primary is master, and the sync works.", (...both) => {
    for (const each of both) Object.assign(each, { isDown: false, isInMaintenance: false, losesSyncs: false });
  }),
};
