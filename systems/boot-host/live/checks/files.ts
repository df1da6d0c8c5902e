/** These checks compare each link of each node's boot chain with what was deployed. */
import { createHash } from "node:crypto";
import { CannotTell, type Check, NotYet, fault, risk } from "../../../../checks/check";
import { type Survey, needed } from "../../../../checks/survey";
import { mapConcurrently } from "../../../../checks/survey/probes";
import { sha512 } from "../../../../model/hash";
import { DISPATCHER } from "../../../../model/services";
import type { Reply } from "../../../../net/http";
import * as boot from "../../boot-files";
import { bootServer } from "./server";

/** A kernel fits within this limit. An initramfs is about 100 MiB, and a rootfs about 1 GiB. */
const QUICK_BYTES = 32 * 2 ** 20;

function hostingFix({ topology }: Survey): string {
  const { url, root } = topology.site.bootHost;
  return `Deploy again, which writes it anew.${url ? ` If that changes nothing, see that the server serves ${root} at ${url}, with no cache in between.` : ""}`;
}

const describeReply = ({ status, reason }: Reply): string => `is answered with ${status} ${reason}`;

/** Finds the files among these that were deployed with a known text, and are not served with it. */
async function findAlteredFiles(
  survey: Survey,
  wanted: readonly { file: string; path: string }[],
): Promise<{ url: string; path: string; reply: Reply }[]> {
  const server = await survey.ask(bootServer);
  const found = await mapConcurrently(
    wanted.filter(({ file }) => server.files.get(file) !== undefined),
    async ({ file, path }) => {
      const reply = await server.fetch(file);
      const isIntact = reply.status === 200 && reply.body.toString() === server.files.get(file);
      return isIntact ? [] : [{ url: server.urlOf(file), path, reply }];
    },
  );
  return found.flat();
}

export const bootScript: Check = {
  gates: ["boot"],
  twice: true,
  async *findProblems(survey) {
    const scripts = (await needed(survey, survey.topology.nodes)).map(({ mac, path }) => ({
      file: boot.scriptPath(mac),
      path,
    }));
    for (const { url, path, reply } of await findAlteredFiles(survey, [
      { file: DISPATCHER, path: "bootHost" },
      ...scripts,
    ]))
      yield fault(
        path,
        `${url} ${reply.status === 200 ? "is not the script that was deployed" : describeReply(reply)}.`,
        hostingFix(survey),
      );
  },
};

async function fetchHeads(survey: Survey): Promise<Map<string, Reply>> {
  const [server, nodes] = await Promise.all([survey.ask(bootServer), needed(survey, survey.topology.nodes)]);
  const files = [...boot.IMAGE_KINDS.map(boot.imagePath), ...nodes.map(({ name }) => boot.isoPath(name))];
  const hosted = files.filter((file) => server.files.has(file));
  return new Map(await mapConcurrently(hosted, async (file) => [file, await server.fetch(file, "HEAD")] as const));
}

export const missingBootImage: Check = {
  gates: ["boot"],
  twice: true,
  async *findProblems(survey) {
    const server = await survey.ask(bootServer);
    for (const [file, reply] of await survey.ask(fetchHeads))
      if (reply.status !== 200)
        yield fault("bootHost", `HEAD ${server.urlOf(file)} ${describeReply(reply)}.`, hostingFix(survey));
  },
};

export function imageCheck(kind: boot.ImageKind): Check {
  return {
    gates: ["boot"],
    async *findProblems(survey) {
      const file = boot.imagePath(kind);
      const [server, { install }] = await Promise.all([survey.ask(bootServer), survey.deployment()]);
      const [head, wanted] = [(await survey.ask(fetchHeads)).get(file), install?.images?.[kind]?.sha256];
      if (head?.status !== 200 || !wanted) throw new NotYet();
      const hash = createHash("sha256");
      let bytes = 0;
      const requireSmall = (size: number): void => {
        if (size > QUICK_BYTES && !survey.props.deep)
          throw new CannotTell("Only `doctor --deep` hashes large boot images.");
      };
      requireSmall(Number(head.headers["content-length"]));
      for await (const chunk of (await server.stream(file)) as AsyncIterable<Buffer>) {
        requireSmall((bytes += chunk.length));
        hash.update(chunk);
      }
      const seen = hash.digest("hex");
      if (seen === wanted) return;
      yield fault(
        "bootHost",
        `${server.urlOf(file)} has the SHA-256 ${seen.slice(0, 12)}..., and the release's ${kind} has ${wanted.slice(0, 12)}...`,
        hostingFix(survey),
      );
    },
  };
}

export const wrongIgnition: Check = {
  gates: ["boot"],
  twice: true,
  async *findProblems(survey) {
    const [server, { install }] = await Promise.all([survey.ask(bootServer), survey.deployment()]);
    const nodes = await needed(survey, survey.topology.nodes);
    const hashes = install?.ignition_sha512 ?? {};
    for (const role of new Set(nodes.map((node) => node.role))) {
      const file = boot.rolePath(role);
      if (!server.files.has(file)) continue;
      const reply = await server.fetch(file);
      const served = Object.keys(hashes).find((each) => hashes[each] === sha512(reply.body));
      // A 403 for bootstrap.ign is right: the file holds the cluster's keys, and only the bootstrap node should get it.
      if (served === role || (role === "bootstrap" && reply.status === 403)) continue;
      const what = served ? `is the config of the role ${served}` : "is not from this installation";
      yield fault(
        "bootHost",
        `${server.urlOf(file)} ${reply.status === 200 ? what : describeReply(reply)}.`,
        hostingFix(survey),
      );
    }
    for (const { url, path, reply } of await findAlteredFiles(
      survey,
      nodes.map((node) => ({ file: boot.wrapperPath(node.name), path: node.path })),
    )) {
      const role = /\/(bootstrap|master|worker)\.ign"/.exec(reply.body.toString())?.[1];
      const isOtherRole = role && role !== nodes.find((node) => node.path === path)?.role;
      const what = isOtherRole ? `would make that node a ${role} node` : "is not the config that was deployed";
      yield fault(path, `${url} ${reply.status === 200 ? what : describeReply(reply)}.`, hostingFix(survey));
    }
  },
};

export const bootstrapIgnExposed: Check = {
  gates: [],
  async *findProblems(survey) {
    const file = boot.rolePath("bootstrap");
    const server = await survey.ask(bootServer);
    if (server.files.has(file)) throw new NotYet();
    if ((await server.fetch(file, "HEAD")).status !== 200) return;
    yield risk(
      "bootHost",
      `${server.urlOf(file)}, which holds the cluster's keys, is still served.`,
      "Deploy again, which removes it, and empty any cache in front of the server.",
    );
  },
};
