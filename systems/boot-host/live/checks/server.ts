/** These checks ask the boot files' web server over HTTP, as the nodes do. */
import { BOTH_GATES, CannotTell, type Check, NotYet, faultIf, refusal } from "../../../../checks/check";
import { type Survey, needsBootstrap } from "../../../../checks/survey";
import type { Deployment } from "../../../../checks/survey/deployment";
import { type PortProbe, briefSsh, probePort } from "../../../../checks/survey/probes";
import { locate } from "../../../../model/locate";
import { DISPATCHER } from "../../../../model/services";
import { parseSshTarget } from "../../../../model/ssh-target";
import { HttpClient, type Reply, urlPort } from "../../../../net/http";
import { HostKeyMismatch, LoginRefused, expectedHostKey } from "../../../../net/ssh";
import { renderDispatcher } from "../../boot-files";

export interface BootServer {
  readonly files: Deployment["files"];
  urlOf(path: string): string;
  fetch(path: string, method?: "HEAD"): Promise<Reply>;
  stream(path: string): ReturnType<HttpClient["stream"]>;
}

function probeBootPort({ topology, probeMs }: Survey): Promise<PortProbe> {
  const url = new URL(topology.bootUrl);
  return probePort(url.hostname, urlPort(url), probeMs);
}

/** Files that were deployed to another URL say nothing about this one. */
async function isPublished(survey: Survey): Promise<boolean> {
  return (await survey.deployment()).files.get(DISPATCHER) === renderDispatcher(survey.topology.bootUrl);
}

export async function bootServer(survey: Survey): Promise<BootServer> {
  const { bootUrl } = survey.topology;
  if (!(await isPublished(survey))) throw new NotYet();
  if ((await survey.ask(probeBootPort)).outcome !== "open")
    throw new CannotTell(`${bootUrl} does not answer this machine.`);
  const client = new HttpClient(new URL(bootUrl));
  const urlOf = (path: string): string => `${bootUrl}/${path}`;
  const timeoutMs = survey.callMs;
  return {
    files: (await survey.deployment()).files,
    urlOf,
    fetch: (path, method) => client.send(new URL(urlOf(path)).pathname, { method, timeoutMs }),
    stream: (path) => client.stream(new URL(urlOf(path)).pathname, { timeoutMs }),
  };
}

export const bootServerDown: Check = {
  gates: BOTH_GATES,
  twice: true,
  async *findProblems(survey) {
    const { bootVm, bootUrl } = survey.topology;
    if (bootVm && !(await isPublished(survey))) throw new NotYet();
    const { outcome } = await survey.ask(probeBootPort);
    if (outcome === "silent") throw new CannotTell(`${bootUrl} does not answer this machine.`);
    if (outcome === "open") return;
    yield faultIf(
      await survey.ask(needsBootstrap),
      bootVm ? "bootHost.ip" : "bootHost.url",
      `${bootUrl}, from which new nodes boot, refuses connections.`,
      bootVm ? "Restart the boot host's VM." : "Start the web server, or correct the URL's port.",
    );
  },
};

export const bootServerLogin: Check = {
  gates: ["resource"],
  applies: ({ bootVm }) => !bootVm,
  async *findProblems({ topology, props, probeMs }) {
    const { ssh = "", sshKeyFile, hostKey } = topology.site.bootHost;
    const address = parseSshTarget(ssh);
    const target = {
      ...address,
      keyFile: sshKeyFile && locate(sshKeyFile, props.projectDir),
      hostKey: expectedHostKey(address.host, address.port, hostKey),
    };
    try {
      await briefSsh(target, () => Promise.resolve(), 3 * probeMs);
    } catch (error) {
      if (!(error instanceof LoginRefused || error instanceof HostKeyMismatch)) throw error;
      yield refusal(error instanceof LoginRefused ? "bootHost.ssh" : "bootHost.hostKey", error);
    }
  },
};
