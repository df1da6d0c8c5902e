/** The cluster-version operator of an installed cluster. It shares no rule with the product, so that it can disagree. */
import { valueAt } from "../../model/json";
import type { Clock } from "../clock";
import type { Recorder } from "../events";
import { releaseImageOf } from "../installer/release";
import { type Condition, type Reporting, condition, holds } from "./objects";
import type { Payload } from "./payload";
import type { Pools } from "./pools";
import { publishRelease } from "./release-objects";
import type { Store } from "./store";

interface Update {
  readonly version?: string;
  readonly image?: string;
  readonly force?: boolean;
}

interface Entry {
  readonly version: string;
  readonly image: string;
  readonly state: string;
}

const parseMinor = (release: string): number[] => release.split(".", 2).map(Number);

/** Semver's order: a number ranks below a word. */
function compareVersions(a: string, b: string): number {
  const [left = [], right = []] = [a, b].map((version) => version.replace("-", ".").split("."));
  const at = left.findIndex((part, index) => part !== right[index]);
  const [mine = "", theirs = ""] = [left[at], right[at]];
  const difference = Number(mine) - Number(theirs);
  return at < 0 ? left.length - right.length : Number.isNaN(difference) ? (mine < theirs ? -1 : 1) : difference;
}

export class VersionOperator {
  /** Why an operator says Upgradeable=False, by its name. */
  readonly objections = new Map<string, string>();
  /** The releases whose signature cannot be found. */
  readonly unsigned = new Set<string>();
  /** The release that the machine config operator runs. */
  private nodeRelease: string;
  private dueAt = 0;
  private isPublished = false;

  constructor(
    private readonly store: Store,
    private readonly payload: Payload,
    private readonly pools: Pools,
    private readonly around: { readonly clock: Clock; readonly record: Recorder; readonly stepMs: number },
  ) {
    this.nodeRelease = payload.release;
  }

  /** The newest first. */
  get history(): readonly Entry[] {
    return (this.store.get("clusterversions", "version")?.status.history ?? []) as Entry[];
  }

  /** The releases whose boot image a new node may have: the completed one, and any that is under way. */
  get bootableReleases(): string[] {
    const completed = this.history.findIndex(({ state }) => state === "Completed");
    return completed < 0 ? [this.payload.release] : this.history.slice(0, completed + 1).map(({ version }) => version);
  }

  /** Asks for a release as `oc adm upgrade --to-image` does. */
  request(version: string, force = false): void {
    const old = this.store.get("clusterversions", "version");
    if (!old) throw new Error("The cluster has no version yet.");
    const metadata = { ...old.metadata, generation: (old.metadata.generation ?? 1) + 1 };
    const spec = { ...old.spec, desiredUpdate: { version, image: releaseImageOf(version), force } };
    this.store.put("clusterversions", { ...old, metadata, spec });
  }

  /** Takes one step at a time, so that what it reports trails what it is told. */
  reconcile(isHeld: boolean): void {
    const old = this.store.get("clusterversions", "version");
    const now = this.around.clock.now().getTime();
    if (!old || !holds(old, "Available") || now < this.dueAt) return;
    this.dueAt = now + this.around.stepMs;
    if (!this.isPublished) publishRelease(this.store, this.payload, this.nodeRelease);
    this.isPublished = true;

    const { history, accepted } = this.load(old, this.apply(isHeld));
    const [{ version, image, state }] = history as [Entry];
    const done = version === this.nodeRelease ? "756 of 900 done (84% complete)" : "108 of 900 done (12% complete)";
    const own = [
      accepted,
      ...this.reportUpgradeable(history),
      state === "Completed"
        ? condition("Progressing", false, undefined, `Cluster version is ${version}`)
        : condition("Progressing", true, undefined, `Working towards ${version}: ${done}`),
    ];
    const others = old.status.conditions.filter(({ type }) => /^(Available|Failing)$/.test(type));
    const conditions = this.store.dated([...others, ...own], old.status.conditions);
    const observedGeneration = old.metadata.generation;
    const status = { ...old.status, desired: { version, image }, history, observedGeneration, conditions };
    this.store.put("clusterversions", { ...old, status });
  }

  /** Only the control plane's pool holds a release up. The workers start last here, so that they always trail it. */
  private apply(isHeld: boolean): readonly Entry[] {
    const { history, store, pools } = this;
    const [latest, ...earlier] = history;
    if (latest?.state !== "Partial" || isHeld) return history;
    if (this.nodeRelease !== latest.version) {
      this.nodeRelease = latest.version;
      publishRelease(store, this.payload, latest.version);
      pools.render("master");
      return history;
    }
    if (!holds(store.get("machineconfigpools", "master"), "Updated")) return history;
    for (const { metadata } of store.list("machineconfigpools"))
      if (metadata.name !== "master") pools.render(metadata.name);
    this.around.record("upgrade-completed", latest.version);
    return [{ ...latest, state: "Completed" }, ...earlier];
  }

  /** A request that is refused stays, and is tried again at every step. */
  private load(old: Reporting, history: readonly Entry[]): { history: readonly Entry[]; accepted: Condition } {
    const [current] = history as [Entry];
    const update = (valueAt(old.spec, "desiredUpdate") ?? current) as Update;
    const { version = "", image = "" } = update;
    const named = `version="${version}" image="${image}"`;
    const accepted = condition("ReleaseAccepted", true, "PayloadLoaded", `Payload loaded ${named}`);
    if (image === current.image) return { history, accepted };
    const [reason, failure] = this.findFailure(update, old, history) ?? [];
    if (reason) return { history, accepted: condition("ReleaseAccepted", false, reason, `${named}: ${failure}`) };
    this.around.record("upgrade-started", version);
    return { history: [{ version, image, state: "Partial" }, ...history], accepted };
  }

  private findFailure(
    { version = "", image, force }: Update,
    old: Reporting,
    [current, previous]: readonly Entry[],
  ): [reason: string, message: string] | undefined {
    if (image !== releaseImageOf(version))
      return ["VerifyPayloadVersion", `release image version does not match the expected upstream version ${version}`];
    if (force || !current) return undefined;
    if (this.unsigned.has(version))
      return ["RetrievePayload", `The update cannot be verified: unable to verify ${image} against keyrings`];
    const [[major = 0, minor = 0], [nextMajor = 0, nextMinor = 0]] = [parseMinor(current.version), parseMinor(version)];
    const isPatch = major === nextMajor && minor === nextMinor;
    const refuse = (message = ""): [string, string] => ["PreconditionChecks", `Preconditions failed: ${message}`];
    if (compareVersions(version, current.version) < 0)
      return isPatch && version === previous?.version
        ? undefined
        : refuse(`${version} is less than the current target ${current.version}`);
    if (nextMajor > major ? `${major} ${nextMajor}.${nextMinor}` !== "4 5.0" : nextMinor > minor + 1)
      return refuse(`${version} is more than one minor version beyond the current target ${current.version}`);
    const upgradeable = old.status.conditions.find(({ type }) => type === "Upgradeable");
    return !isPatch && upgradeable?.status === "False" ? refuse(upgradeable.message) : undefined;
  }

  private reportUpgradeable(history: readonly Entry[]): Condition[] {
    const { store, objections } = this;
    for (const operator of store.list("clusteroperators")) {
      const text = objections.get(operator.metadata.name);
      if (!text && holds(operator, "Upgradeable")) continue;
      const others = operator.status.conditions.filter(({ type }) => type !== "Upgradeable");
      const own = store.dated([condition("Upgradeable", !text, undefined, text)], operator.status.conditions);
      store.put("clusteroperators", { ...operator, status: { ...operator.status, conditions: [...others, ...own] } });
    }
    const minor = parseMinor(history.find(({ state }) => state === "Completed")?.version ?? "").join(".");
    const acks = store.get("configmaps", "openshift-config/admin-acks")?.data ?? {};
    const reasons = [
      ...Object.entries(store.get("configmaps", "openshift-config-managed/admin-gates")?.data ?? {})
        .filter(([key]) => key.startsWith(`ack-${minor}-`) && acks[key] !== "true")
        .map(([, text]) => ["AdminAckRequired", text]),
      ...[...objections].map(([name, text]) => [
        "ClusterOperatorsNotUpgradeable",
        `Cluster operator ${name} should not be upgraded between minor versions: ${text}`,
      ]),
      ...(history[0]?.state === "Partial" ? [["UpdateInProgress", "An update is already in progress"]] : []),
    ];
    const [first, ...more] = new Set(reasons.map(([reason]) => reason));
    const message = reasons.map(([, text]) => text).join("\n* ");
    return first ? [condition("Upgradeable", false, more.length > 0 ? "MultipleReasons" : first, message)] : [];
  }
}
