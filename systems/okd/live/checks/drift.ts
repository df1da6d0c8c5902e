/** These checks find what differs between the site file and an installed cluster, and what will soon need the user. */
import { CannotTell, type Checks, NotYet, type Problem, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listed } from "../../../../checks/words";
import { isOlder } from "../../../../model/release";
import type { DRIFT_RULES } from "../../../../model/rules/live-catalog";
import type { Site } from "../../../../model/site/schema";
import { ownGuests } from "../../../proxmox/live/checks/guests";
import { findMovedVms } from "../../../proxmox/live/checks/moved";
import { get, hasVms, isVirtual } from "../../../proxmox/live/checks/questions";
import { type PendingOption, listPendingChanges } from "../../../proxmox/pending";
import { type ClusterVersion, findCompletedRelease, findReleaseUnderWay } from "../../cluster-version";
import { listVoters } from "../../health";
import { PATHS } from "../../kubernetes";
import { accessDiffers } from "./access";
import { findEndingCertificates } from "./ending-certificates";
import { healthFacts, installedCluster } from "./health";
import { findOtherSettings } from "./node-settings";
import { settingChecks } from "./settings";

function suggestRelease({ release, manageCluster }: Site, running: string): string {
  if (isOlder(release, running)) return `Set release: ${running}. A cluster cannot go back.`;
  return manageCluster
    ? "Run `okd-site up`, which upgrades the cluster."
    : `Set manageCluster: true and run \`okd-site up\` to upgrade, or set release: ${running}.`;
}

async function* findOtherRelease(survey: Survey): AsyncIterable<Problem> {
  const { site } = survey.topology;
  const version = await (await survey.ask(installedCluster)).request<ClusterVersion>("GET", PATHS.version);
  const [running, next] = [findCompletedRelease(version), findReleaseUnderWay(version)];
  if (!running) throw new CannotTell("The cluster version names no completed release.");
  if (next) {
    const message = `The site asks for ${site.release}, and the cluster is on its way from ${running} to ${next}.`;
    yield risk("release", message, next === site.release ? "Wait for the upgrade to end." : suggestRelease(site, next));
  } else if (running !== site.release) {
    yield risk(
      "release",
      `The site asks for ${site.release}, and the cluster runs ${running}.`,
      suggestRelease(site, running),
    );
  }
}

/** Nodes that wait for the same changes share a finding. Proxmox knows of them even while the cluster's API is down. */
async function* findPendingRestarts(survey: Survey): AsyncIterable<Problem> {
  if (!(await survey.deployment()).install) throw new NotYet();
  const { masters, workers } = survey.topology;
  const own = await survey.ask(ownGuests);
  const nodes = await Promise.all(
    [...masters, ...workers].filter(isVirtual).map(async ({ name, path, vm }) => {
      const guest = own.get(vm.id);
      const options =
        guest?.status === "running"
          ? await get<PendingOption[]>(survey, `/nodes/${guest.node}/qemu/${vm.id}/pending`)
          : [];
      return { name, path, changes: listPendingChanges(options).join(", ") };
    }),
  );
  for (const changes of new Set(nodes.map((node) => node.changes).filter(Boolean))) {
    const waiting = nodes.filter((node) => node.changes === changes);
    const names = listed(
      waiting.map(({ name }) => name),
      waiting.length,
    );
    yield risk(
      waiting.length === 1 ? (waiting[0]?.path ?? "") : "",
      `${names} ${waiting.length === 1 ? "waits" : "wait"} for a restart: ${changes}.`,
      "Run `okd-site restart --pending`. A reboot from inside the node does not apply the change.",
    );
  }
}

async function* findStaleMembers(survey: Survey): AsyncIterable<Problem> {
  const voters = listVoters(await survey.ask(healthFacts));
  if (voters.length === 0) throw new CannotTell("The ConfigMap openshift-etcd/etcd-endpoints lists no member.");
  for (const { id, address, node } of voters) {
    const declared = survey.topology.masters.find(({ ip }) => ip === address);
    const member = `etcd counts the member ${id} at ${address} towards its quorum`;
    if (declared && !node) {
      const fix = "Start that machine. If it is lost, raise its generation and run `okd-site up`.";
      yield risk(declared.path, `${member}, and the cluster has no Node ${declared.name}.`, fix);
    } else if (!declared) {
      const fix = node
        ? "If you have just removed or moved that node, run `okd-site up`. Otherwise put it back into the site."
        : `Run \`etcdctl member remove ${id}\` in the container etcdctl of a pod in openshift-etcd.`;
      yield risk("controlPlane.nodes", `${member}, and the site has no control-plane node there.`, fix);
    }
  }
}

export const driftChecks: Checks<typeof DRIFT_RULES> = {
  ...settingChecks,
  "release-differs": { gates: [], findProblems: findOtherRelease },
  "restart-pending": { gates: [], applies: hasVms, findProblems: findPendingRestarts },
  "node-settings-differ": { gates: [], findProblems: findOtherSettings },
  "vm-moved": { gates: [], applies: hasVms, findProblems: findMovedVms },
  "stale-etcd-member": { gates: [], findProblems: findStaleMembers },
  "access-differs": accessDiffers,
  "certificate-ending": { gates: [], findProblems: findEndingCertificates },
};
