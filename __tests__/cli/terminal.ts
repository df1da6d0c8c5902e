import { type SpawnOptionsWithoutStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { programPath } from "../../model/package";

/** Runs a command on a pseudo-terminal, and types each answer once its question is there. */
export async function onTerminal(
  words: string,
  options: SpawnOptionsWithoutStdio,
  dialogue: [question: string, answer: string][],
) {
  const command = `'${process.execPath}' '${programPath("cli")}' ${words}`;
  const args =
    process.platform === "darwin" ? ["-q", "/dev/null", "sh", "-c", command] : ["-qec", command, "/dev/null"];
  const child = spawn("script", args, { timeout: 60_000, ...options });
  const left = [...dialogue];
  let [screen, seen] = ["", 0];
  child.stdout.on("data", (data) => {
    screen += data;
    if (!left[0] || !screen.includes(left[0][0], seen)) return;
    seen = screen.length;
    child.stdin.write(left.shift()![1]);
  });
  const [status] = await once(child, "close");
  expect(left).toEqual([]);
  return { status, screen };
}
