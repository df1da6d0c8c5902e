import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { State } from "../../../../model/attributes";
import { describeCause } from "../../../../model/errors";
import { checked } from "../../../../model/formats";
import { sha512 } from "../../../../model/hash";
import { PLACEHOLDER_PULL_SECRET, withFiles } from "../../../../model/install-config/render";
import { type Json, isJsonObject, mapValues } from "../../../../model/json";
import { withCredentials } from "../../../../model/proxy";
import { PROBE_MS } from "../../../../model/time";
import { toYaml } from "../../../../model/yaml";
import type { Egress } from "../../../../net/egress";
import { probeBootstrap } from "../../../../operations/guards/control-plane";
import { checkNotDisplaced, requireSameCluster } from "../../../../operations/guards/ownership";
import { isApiFailure } from "../../../../operations/health";
import { readManifests, readPullSecret } from "../../../../project/local-files";
import { type Resource, UNKNOWN, isKnown } from "../../../../provider/protocol/types";
import type { Session, SiteContext } from "../../../../provider/session";
import { installation } from "../../attributes";
import { FRESH_HOURS, NO_DEADLINE, START_OVER, ageInHours, hasExpired, readValidity } from "../../certificates";
import { chronyManifests } from "../../chrony";
import { isFollowed, lateChanges } from "../../late-changes";
import { listSiteManifests } from "../../settings/manifests";
import { RECORD_FILE, renderFirstRecord } from "../../settings/record";
import { UnusableBootSource, followBootSource } from "../client/boot-source";
import { type Installer, installerFor } from "../installer/binary";
import { type Inputs, InstallerRefusal, bootImages, generate, removeAbandoned, tryInputs } from "../installer/generate";

type Installation = State<typeof installation.attributes>;

const WARNING_REMEDY =
  "The install goes on. If that is not what you meant, correct the site and raise installAttempt to install again.";

/** Completes install-config.yaml with the secrets that only the deploying machine has. */
function completeConfig(planned: Installation, egress: Egress, projectDir: string): Json {
  const config = JSON.parse(planned.install_config) as Json;
  const { proxy } = config;
  for (const key of ["httpProxy", "httpsProxy"]) {
    if (isJsonObject(proxy) && typeof proxy[key] === "string")
      proxy[key] = withCredentials(proxy[key], process.env.OKD_SITE_PROXY_CREDENTIALS);
  }
  const pullSecret = planned.pull_secret_file
    ? readPullSecret(planned.pull_secret_file, projectDir)
    : PLACEHOLDER_PULL_SECRET;
  return withFiles(config, pullSecret, egress.trustBundle);
}

async function prepareInstaller(
  planned: Installation,
  { provider, signal }: SiteContext,
): Promise<{ installer: Installer; inputs: Inputs }> {
  const egress = provider.egress(planned.egress);
  const installConfig = completeConfig(planned, egress, provider.projectDir);
  const files = planned.manifests_dir ? readManifests(planned.manifests_dir, provider.projectDir) : {};
  const objects = listSiteManifests(planned.ntp_servers, files).map(({ object }) => object);
  const inputs = {
    installConfig,
    mastersSchedulable: planned.masters_schedulable,
    manifests: {
      ...mapValues(chronyManifests(planned.ntp_servers), toYaml),
      ...files,
      [RECORD_FILE]: toYaml(renderFirstRecord(String(installConfig.pullSecret), objects)),
    },
  };
  const installer = await installerFor(checked("name", planned.release, "The release"), egress, signal);
  return { installer, inputs };
}

/** A replacement destroys the old nodes before it runs the installer, so the installer is also tried while planning. */
async function tryInstaller(planned: Installation, context: SiteContext): Promise<void> {
  try {
    const { installer, inputs } = await prepareInstaller(planned, context);
    await tryInputs(installer, inputs, context.signal);
  } catch (error) {
    if (error instanceof InstallerRefusal) throw error;
    // A machine that only plans may lack the pull secret, or a way to download the installer.
    context.warn(
      `openshift-install could not be tried on the new installation: ${describeCause(error)}`,
      "Correct that on the machine that applies this plan. The old nodes are destroyed before the installer runs.",
    );
  }
}

/** A cluster that is off keeps what it last published. */
async function followCluster(state: Installation, context: SiteContext): Promise<Installation> {
  try {
    return await followBootSource(context.provider.kubernetes(state, PROBE_MS), state);
  } catch (error) {
    if (isApiFailure(error)) return state;
    if (!(error instanceof UnusableBootSource)) throw error;
    context.warn(
      "New nodes would boot the images of an earlier release than the cluster runs",
      `${error.message} \`okd-site status\` shows whether an operator is failing.`,
    );
    return state;
  }
}

/** One run of openshift-install. Only what new nodes boot changes later, when the cluster has been upgraded. */
export const installationResource: Resource<typeof installation.attributes, Session> = {
  declaration: installation,

  async read(state, context) {
    await removeAbandoned();
    if (state.bootstrapping && (await probeBootstrap(state, context.provider)).state !== "complete") return state;
    return followCluster({ ...state, bootstrapping: false, boot_deadline: NO_DEADLINE }, context);
  },

  async plan({ prior, planned, replace }, context) {
    if (!prior) {
      // These values are set when planning, since the bootstrap node's `count` must be known then.
      planned.bootstrapping = true;
      planned.installed_release = planned.release;
      planned.installed_schedulable = planned.masters_schedulable;
      return;
    }
    const domain = planned.identity === UNKNOWN ? UNKNOWN : planned.identity.domain;
    if (domain !== UNKNOWN) requireSameCluster(prior.identity.domain, domain, context.provider);
    if (replace.size > 0) {
      if (isKnown<Installation>(planned)) await tryInstaller(planned, context);
      return;
    }
    const age = ageInHours(prior.created_at, new Date());
    if (prior.bootstrapping && age > FRESH_HOURS) {
      const state = hasExpired(prior.boot_deadline, new Date()) ? "expired at" : "expire at";
      context.warn(
        `The install's certificates are ${Math.floor(age)} hours old, and bootstrap is not known to have completed`,
        `They ${state} ${prior.boot_deadline}, and no node boots on them after that. ${START_OVER}`,
      );
    }
    if (!isKnown<Installation>(planned) || isDeepStrictEqual(prior, planned)) return;
    const isManaged = context.provider.clusters().some((each) => each.domain === domain && each.manage_cluster);
    for (const { key, summary, detail } of lateChanges(prior, planned))
      if (!isFollowed(key) || !isManaged || prior.bootstrapping) context.warn(summary, detail);
  },

  async planDelete({ identity }, { provider }) {
    await checkNotDisplaced(identity.domain, provider);
  },

  async create(planned, context) {
    const { installer, inputs } = await prepareInstaller(planned, context);
    const [assets, images] = await Promise.all([generate(installer, inputs, context.signal), bootImages(installer)]);
    for (const warning of assets.warnings) context.warn(`openshift-install: ${warning}`, WARNING_REMEDY);
    const validity = readValidity(assets.ignition.bootstrap);
    return {
      ...planned,
      id: randomUUID(),
      created_at: validity.from.toISOString(),
      boot_deadline: validity.until.toISOString(),
      release_image: installer.releaseImage,
      images,
      ignition: assets.ignition,
      ignition_sha512: mapValues(assets.ignition, sha512),
      kubeconfig: assets.kubeconfig,
      kubeadmin_password: assets.kubeadminPassword,
    };
  },
};
