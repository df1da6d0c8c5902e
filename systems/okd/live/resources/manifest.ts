import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { State } from "../../../../model/attributes";
import { SiteError, describeCause, errorMessage } from "../../../../model/errors";
import { sha256 } from "../../../../model/hash";
import { type Json, mapValues, merge } from "../../../../model/json";
import { locate } from "../../../../model/locate";
import { PROBE_MS } from "../../../../model/time";
import { announceStep } from "../../../../net/progress";
import {
  DegradedPool,
  type RolloutContext,
  hasDegradedPool,
  prepareRollout,
  takeTurn,
  waitForRollout,
} from "../../../../operations/config-rollout";
import { isApiFailure } from "../../../../operations/health";
import { type Resource, UNKNOWN, Unfinished, isKnown } from "../../../../provider/protocol/types";
import type { Session, SiteContext } from "../../../../provider/session";
import { currentStateId } from "../../../opnsense/live/resources/ownership";
import { type ClusterObject, describeObject, findOwner } from "../../cluster-object";
import { type Outline, normalizeManifest, outlineManifest } from "../../manifest";
import { manifest } from "../../manifest-attributes";
import { describeEffect, findNodeEffect } from "../../node-effects";
import type { KubernetesClient } from "../client/client";
import { type ManifestComparison, compareManifest, releaseManifest, writeManifest } from "../client/manifests";
import { ClusterObjects } from "../client/objects";
import { requireClusterRuns } from "./cluster-power";

type Manifest = State<typeof manifest.attributes>;

/** A cluster that another stack or project installs has the default limits. */
const DEFAULT_MINUTES = { ready: 70, upgrade: 240 };

class MissingFile extends SiteError {}

/** Without `projectDir` no file is read, and the result serves only to name the object and its fields. */
function loadManifest({ manifest: text, secret_files }: Manifest, projectDir?: string): ClusterObject {
  const read = (path: string, key: string): string => {
    try {
      return projectDir === undefined ? "" : readFileSync(locate(path, projectDir)).toString("base64");
    } catch (error) {
      throw new MissingFile(
        `Cannot read secretFiles.${key}: ${errorMessage(error)}.`,
        "Put it there, or correct the path.",
      );
    }
  };
  const written = JSON.parse(text) as Json;
  return normalizeManifest(secret_files ? merge(written, { data: mapValues(secret_files, read) }) : written);
}

const outline = (state: Manifest): Outline => outlineManifest(loadManifest(state));

function connect({ kubeconfig, api_address }: Manifest, session: Session, impatientMs?: number): KubernetesClient {
  return session.kubernetes({ kubeconfig, api_address }, impatientMs);
}

/** Returns undefined if the cluster or a file cannot be read. All manifests of a cluster share one try of its API. */
async function tryCompare(
  state: Manifest,
  former: Outline | undefined,
  context: SiteContext,
): Promise<ManifestComparison | undefined> {
  const { provider } = context;
  const client = connect(state, provider, PROBE_MS);
  const warned = provider.once(["manifest warnings"], () => new Set<string>());
  try {
    await provider.once(["answers", state.kubeconfig], () => client.request("GET", "/version"));
    return await compareManifest(
      new ClusterObjects(client, state.owner),
      loadManifest(state, provider.projectDir),
      former,
    );
  } catch (error) {
    if (!isApiFailure(error) && !(error instanceof MissingFile)) throw error;
    const cause = describeCause(error);
    if (!warned.has(cause)) context.warn(`Manifests were not compared with the cluster ${client.domain}`, cause);
    warned.add(cause);
    return undefined;
  }
}

function requireAllowed({ owner, adopt }: Manifest, { live, change }: ManifestComparison): void {
  if (live && findOwner(live) !== owner && !adopt) {
    const maker = findOwner(live)?.startsWith("manifest-") ? "another ClusterManifest made it" : "someone else made it";
    throw new SiteError(
      `${describeObject(live)} exists already, and ${maker}. It was left as it is. [foreign-object]`,
      "Use another name, or set adopt: true to set the manifest's fields on it. An adopted object is never deleted. If you renamed the construct, move its resource in the state.",
    );
  }
  if (change?.refusal) throw new SiteError(`${change.refusal}.`, "Correct the manifest.");
}

function createRolloutContext(state: Manifest, context: SiteContext): RolloutContext {
  const { provider, signal } = context;
  return {
    client: connect(state, provider),
    minutes: (state.cluster === null ? undefined : provider.cluster(state.cluster))?.minutes ?? DEFAULT_MINUTES,
    signal,
    report: announceStep,
    warn: (summary, detail) => context.warn(summary, detail),
  };
}

/** Only an object that reaches the nodes waits for its turn. */
async function inTurn(
  state: Manifest,
  context: SiteContext,
  work: (rollout: RolloutContext) => Promise<void>,
): Promise<void> {
  const rollout = createRolloutContext(state, context);
  try {
    await (findNodeEffect(loadManifest(state)).effect === "none"
      ? work(rollout)
      : takeTurn(rollout, () => work(rollout)));
  } catch (error) {
    if (!isApiFailure(error)) throw error;
    throw new SiteError(
      `${state.object} was not changed, because the cluster's API fails: ${describeCause(error)}`,
      "Start the cluster, and deploy again. If the cluster is gone for good, remove this resource from the state.",
    );
  }
}

async function follow(state: Manifest, former: Outline | undefined, context: SiteContext): Promise<Manifest> {
  const wanted = loadManifest(state, context.provider.projectDir);
  const what = describeObject(wanted);
  await inTurn(state, context, async (rollout) => {
    const objects = new ClusterObjects(rollout.client, state.owner);
    const comparison = await compareManifest(objects, wanted, former);
    const { live, change } = comparison;
    requireAllowed(state, comparison);
    const awaited = change?.roles.length
      ? await prepareRollout(what, change.roles, live !== undefined, rollout)
      : undefined;
    if (change) await writeManifest(objects, wanted, former);
    // Without a change, an earlier deploy may have written the object and not seen its rollout end.
    if (awaited ?? (!change && findNodeEffect(wanted).effect !== "none"))
      await waitForRollout(what, awaited ?? {}, rollout).catch((error: unknown) => {
        // The state must hold what was written, so that the next deploy can take it back. A creation that is stored
        // unfinished gets replaced, which is worth it only for an object that has broken a pool.
        const isStored = former !== undefined || error instanceof DegradedPool;
        throw isStored ? new Unfinished({ ...state, drift: { rollout: "its rollout is unfinished" } }, error) : error;
      });
  });
  return state;
}

/** A resource that is deleted while the stack still declares it is part of a destroy, or of a reinstall. */
function goesWithCluster({ cluster, object }: Manifest, session: Session): boolean {
  if (cluster === null) return false;
  const settings = session.cluster(cluster);
  const isUnlocked = settings?.allow_destroy === true || typeof settings?.allow_destroy_named === "string";
  return !settings || (isUnlocked && settings.manifests?.includes(object) === true);
}

export const manifestResource: Resource<typeof manifest.attributes, Session> = {
  declaration: manifest,

  async read(state, context) {
    const difference = (await tryCompare(state, undefined, context))?.change?.difference;
    const name = describeObject(loadManifest(state));
    const { rollout } = state.drift;
    return {
      ...state,
      drift: { ...(rollout && { rollout }), ...(difference && { [name]: `it${difference.slice(name.length)}` }) },
    };
  },

  async plan({ prior, planned, replace }, context) {
    planned.drift = {};
    // The mark follows from the state and the construct, so a deploy that was killed finds its object again.
    if (!prior && planned.construct !== UNKNOWN)
      planned.owner = `manifest-${sha256(`${currentStateId(context.provider)} ${planned.construct}`).slice(0, 16)}`;
    if (replace.size > 0 || !isKnown<Manifest>(planned) || isDeepStrictEqual(prior, planned)) return;
    if (prior && goesWithCluster(prior, context.provider)) return;
    const comparison = await tryCompare(planned, prior ? outline(prior) : undefined, context);
    if (comparison) requireAllowed(planned, comparison);
    if (comparison?.change?.effect === "reboot")
      context.warn(
        `The change to ${planned.object} ${describeEffect(comparison.change)}`,
        `${comparison.change.difference}.`,
      );
  },

  async planDelete({ cluster, installation, object }, context) {
    const settings = cluster === null ? undefined : context.provider.cluster(cluster);
    if (installation !== null && settings && !settings.manifests?.includes(object))
      await requireClusterRuns(installation, object, context);
  },

  create: (planned, context) => follow(planned, undefined, context),

  update: (planned, prior, context) => follow(planned, outline(prior), context),

  async delete(state, context) {
    if (goesWithCluster(state, context.provider)) return;
    const ref = loadManifest(state);
    const what = describeObject(ref);
    await inTurn(state, context, async (rollout) => {
      const objects = new ClusterObjects(rollout.client, state.owner);
      const live = await objects.get(ref);
      const { roles } = findNodeEffect(live ?? ref);
      if (!live) {
        if (roles.length > 0 && !(await hasDegradedPool(rollout))) await waitForRollout(what, {}, rollout);
      } else if (findOwner(live) === state.owner) {
        const awaited = roles.length > 0 ? await prepareRollout(what, roles, true, rollout) : undefined;
        await objects.remove(live);
        if (awaited) await waitForRollout(what, awaited, rollout);
      } else {
        await releaseManifest(objects, ref, outline(state));
        context.warn(`${what} stays in the cluster`, "This resource did not make it. Its fields keep their values.");
      }
    });
  },
};
