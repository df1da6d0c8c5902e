/** `etcdctl` in the container of that name, with the words and exit codes of the real one. */
import type { Etcd, EtcdMember } from "./etcd";
import type { Outcome, Program } from "./exec";

const CLUSTER_ID = "ea53bb4b62f9a7a3";
const DEADLINE = "context deadline exceeded";

const failure = (message: string, exitCode = 1): Outcome => ({ exitCode, stderr: `Error: ${message}\n` });
const clientUrl = ({ ip }: EtcdMember): string => `https://${ip}:2379`;

/** A learner that has yet to catch up has published neither its name nor its client URL. */
const hasStarted = (etcd: Etcd, member: EtcdMember): boolean => !member.isLearner || etcd.isHealthy(member);

function listMembers(etcd: Etcd): Outcome {
  const lines = etcd.members.map((member) => {
    const [status, name, client] = hasStarted(etcd, member)
      ? ["started", member.name, clientUrl(member)]
      : ["unstarted", "", ""];
    return `${[member.id, status, name, `https://${member.ip}:2380`, client, member.isLearner].join(", ")}\n`;
  });
  return { stdout: lines.join("") };
}

function checkEndpoints(etcd: Etcd): Outcome {
  const reports = etcd.members
    .filter((member) => hasStarted(etcd, member))
    .map((member) => {
      const health = etcd.isHealthy(member) && !member.isLearner;
      return { endpoint: clientUrl(member), health, took: health ? "9ms" : "5s", ...(!health && { error: DEADLINE }) };
    });
  const stdout = `${JSON.stringify(reports)}\n`;
  return reports.every(({ health }) => health) ? { stdout } : { stdout, ...failure("unhealthy cluster") };
}

function removeMember(etcd: Etcd, id: string): Outcome {
  if (!/^[0-9a-f]{1,16}$/.test(id)) return failure(`bad member ID arg (${id}), expecting ID in Hex`, 128);
  const answer = etcd.remove(id);
  if (answer !== "removed") return failure(`etcdserver: ${answer}`);
  return { stdout: `Member ${id.padStart(16)} removed from cluster ${CLUSTER_ID}\n` };
}

export function createEtcdctl(etcd: Etcd): Program {
  return ({ container, command: [program, ...args] }) => {
    if (program !== "etcdctl" || container !== "etcdctl") return undefined;
    if (!etcd.hasQuorum) return failure(DEADLINE);
    const line = args.join(" ");
    if (/^member list( --write-out=simple)?$/.test(line)) return listMembers(etcd);
    if (line === "endpoint health --cluster --write-out=json") return checkEndpoints(etcd);
    const id = /^member remove (\S+)$/.exec(line)?.[1];
    return id ? removeMember(etcd, id) : undefined;
  };
}
