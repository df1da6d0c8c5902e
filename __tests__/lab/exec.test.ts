import { randomBytes } from "node:crypto";
import type { Outcome } from "../../lab/cluster/exec";
import { Unreachable } from "../../net/connect";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { ByHand, stopLabs, withoutOpnsense } from "./by-hand";

afterEach(stopLabs);

test("a command in a pod gives its output and exit code, and a cut connection is never taken for its end", async () => {
  const hand = await ByHand.prepare(withoutOpnsense("single-node"));
  await hand.install();
  const cluster = hand.lab.cluster();
  cluster.addPod({ node: hand.site.masters[0].name, name: "tool" });
  const large = randomBytes(1 << 20);
  const outcomes: Record<string, Outcome> = {
    fail: { exitCode: 3, stdout: "out", stderr: "err" },
    large: { stdout: large },
    cut: { stdout: "half", isCutOff: true },
  };
  cluster.installation!.exec.programs.unshift(({ command }) => outcomes[command[0]] ?? { stdout: command.join("|") });
  const client = new KubernetesClient(hand.read("auth/kubeconfig"), hand.site.apiVip);
  const tool = { namespace: "default", pod: "tool", container: "main" };

  expect(await client.exec(tool, ["echo", "a b", "&=+"])).toEqual({ exitCode: 0, stdout: "echo|a b|&=+", stderr: "" });
  expect(await client.exec(tool, ["fail"])).toEqual({ exitCode: 3, stdout: "out", stderr: "err" });
  const chunks: Buffer[] = [];
  await client.exec(tool, ["large"], { onOutput: (chunk) => void chunks.push(chunk) });
  expect(Buffer.concat(chunks).equals(large)).toBe(true);
  await expect(client.exec(tool, ["cut"])).rejects.toThrow(Unreachable);
  await expect(client.exec({ ...tool, container: "other" }, ["echo"])).rejects.toMatchObject({
    status: 400,
    message: "container other is not valid for pod tool",
  });
  await expect(client.exec({ ...tool, pod: "absent" }, ["echo"])).rejects.toMatchObject({ status: 404 });

  hand.lab.requestHook = () => "lose-reply";
  await expect(client.exec(tool, ["echo"])).rejects.toThrow(Unreachable);
  hand.lab.requestHook = () => "500";
  await expect(client.exec(tool, ["echo"])).rejects.toMatchObject({ status: 500 });
  hand.lab.requestHook = () => "hang";
  await expect(client.exec(tool, ["echo"], { silenceMs: 100 })).rejects.toThrow(/no answer/);
});
