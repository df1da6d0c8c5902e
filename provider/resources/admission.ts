import { randomUUID } from "node:crypto";
import { deleteNode } from "../../clients/kubernetes/drain";
import type { State } from "../../model/attributes";
import { admission } from "../../model/resources/install";
import { depart, noteReplacement } from "../departure";
import { guard, requireUnexpired } from "../guard";
import { requireVmIsNotLeft } from "../lost-vm";
import { type Planned, type Resource, UNKNOWN } from "../protocol/types";
import type { Session } from "../session";

type Admission = State<typeof admission.attributes>;

const IDENTITY_KEYS = {
  domain: "the cluster's name or domain",
  machine_cidr: "network.cidr",
  cluster_cidr: "network.clusterCidr",
  host_prefix: "network.hostPrefix",
  service_cidr: "network.serviceCidr",
  attempt: "installAttempt",
} as const;

function harmOf(prior: Admission, planned: Planned<Admission>): string {
  const identity = typeof planned.identity === "object" ? planned.identity : prior.identity;
  for (const [key, name] of Object.entries(IDENTITY_KEYS) as [keyof typeof IDENTITY_KEYS, string][]) {
    if (identity[key] !== prior.identity[key])
      return `reinstall the cluster and wipe ${prior.name}, because it changes ${name} from ${prior.identity[key]} to ${String(identity[key])}`;
  }
  if (planned.installation !== prior.installation) return `reinstall the cluster and wipe ${prior.name}`;
  return `replace the control-plane node ${prior.name} with an empty one, because its ${planned.ip === prior.ip ? "MAC or role" : "address"} changes`;
}

export const admissionResource: Resource<typeof admission.attributes, Session> = {
  declaration: admission,
  async plan(change, context) {
    const { prior, planned, replace } = change;
    if (prior && planned.generation !== UNKNOWN && (planned.generation ?? 1) > (prior.generation ?? 1))
      replace.add("generation");
    if (!prior || replace.size === 0) return;
    noteReplacement(change, context);
    if (prior.role !== "master") return;
    const isRenamed = typeof planned.identity === "object" && planned.identity.domain !== prior.identity.domain;
    await guard(
      prior,
      harmOf(prior, planned),
      context.provider,
      isRenamed ? "Undo that change, or give a second site its own state with OKD_SITE_STACK" : undefined,
    );
  },
  async planDelete(state, { provider }) {
    if (state.role === "master")
      await guard(state, `destroy the control-plane node ${state.name}`, provider, "Keep it");
    if (state.vm) await requireVmIsNotLeft(state.vm, provider);
  },
  create(planned) {
    requireUnexpired(planned.boot_deadline, `${planned.name} is not started`);
    return { ...planned, id: randomUUID() };
  },
  delete: (state, context) => depart(state, context, (client) => deleteNode(client, state.name)),
};
