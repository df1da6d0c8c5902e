import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startAgent } from "../../../lab/boot-host";
import {
  keyFingerprint,
  expectedHostKey,
  generateKeyPair,
  HostKeyMismatch,
  LoginRefused,
  Unreachable,
  waitForSsh,
  withSshRetries,
  type WaitOptions,
  withSsh,
  type SshTarget,
} from "../../../net/ssh";
import { cloudImage, key, listen } from "./hosts";

const waitFor = (target: SshTarget, options: WaitOptions) =>
  waitForSsh(target, async ({ hostKey }) => hostKey, options);
const logIn = (target: SshTarget) => withSsh(target, async (session) => session.hostKey);
const environment = { ...process.env };
let home: string;

beforeEach(() => {
  process.env.HOME = home = mkdtempSync(join(tmpdir(), "ssh-"));
  process.env.SSH_AUTH_SOCK = join(home, "agent.sock");
});
afterEach(() => {
  process.env = { ...environment };
  rmSync(home, { recursive: true });
});

test("every generated key can be read back", () => {
  for (const pair of Array.from({ length: 1000 }, generateKeyPair)) {
    expect(keyFingerprint(pair.privateKey)).toBe(keyFingerprint(pair.publicKey));
  }
});

test("the first host key is reported, and can be pinned as a fingerprint or a line", async () => {
  const hostKey = generateKeyPair();
  const { host, target } = await cloudImage({ hostKey: hostKey.privateKey });
  for (const pin of [undefined, host.hostKeyFingerprint, `${hostKey.publicKey} root@boot\n`]) {
    expect(await logIn({ ...target, hostKey: pin })).toBe(host.hostKeyFingerprint);
  }
  await expect(logIn({ ...target, hostKey: "MD5:00" })).rejects.toThrow("neither a SHA256 fingerprint");
});

test("another host key is refused before the login, and is not waited out", async () => {
  const { host, target } = await cloudImage({ authorizedKeys: [] });
  const pinned = { ...target, hostKey: key.publicKey };
  await expect(logIn(pinned)).rejects.toThrow(`${host.hostKeyFingerprint}, but ${keyFingerprint(key.publicKey)}`);
  await expect(waitFor(pinned, { timeoutMs: 600_000 })).rejects.toBeInstanceOf(HostKeyMismatch);
});

test("an address map leads through a tunnel and replaces the configured key, but not a pinned one", async () => {
  const { host, target } = await cloudImage();
  const tunnel = await listen((socket) =>
    socket.once("data", () => {
      socket.cork();
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      host.acceptSsh(socket);
      setImmediate(() => socket.uncork());
    }),
  );
  const pinned = { ...target, hostKey: key.publicKey };
  process.env.OKD_SITE_CONNECT_TO = `*=http://127.0.0.1:${tunnel.port};hostkey=${host.hostKeyFingerprint}`;
  const hostKey = expectedHostKey(target.host, target.port, key.publicKey);
  expect(await logIn({ ...target, hostKey })).toBe(host.hostKeyFingerprint);
  await expect(logIn(pinned)).rejects.toBeInstanceOf(HostKeyMismatch);
  process.env.OKD_SITE_CONNECT_TO = "nonsense";
  await expect(waitFor(pinned, { timeoutMs: 600_000 })).rejects.toThrow(/^OKD_SITE_CONNECT_TO/);
});

test("a wrong key or user is a refusal", async () => {
  const { target } = await cloudImage();
  await expect(logIn({ ...target, privateKey: generateKeyPair().privateKey })).rejects.toBeInstanceOf(LoginRefused);
  const wait = waitFor({ ...target, user: "root" }, { timeoutMs: 600_000, intervalMs: 1 });
  await expect(wait).rejects.toThrow("refused the SSH login of root (tried: the given key)");
});

test("a key file is used, and a bad one is named", async () => {
  const { host, target } = await cloudImage();
  const withFile = (keyFile: string) => logIn({ ...target, privateKey: undefined, keyFile });
  writeFileSync(join(home, "key"), key.privateKey);
  writeFileSync(join(home, "key.pub"), key.publicKey);
  expect(await withFile("~/key")).toBe(host.hostKeyFingerprint);
  await expect(withFile("~/key.pub")).rejects.toThrow("~/key.pub is not a private key");
  await expect(withFile("~/none")).rejects.toThrow("Cannot read the SSH key ~/none");
});

test("with no key named, the agent is tried, then ~/.ssh", async () => {
  const agent = await startAgent(home);
  const { host, target } = await cloudImage({ authorizedKeys: [agent.publicKey, key.publicKey] });
  const keyless = { ...target, privateKey: undefined };
  expect(await logIn(keyless)).toBe(host.hostKeyFingerprint);
  await agent.close();
  await expect(logIn(keyless)).rejects.toThrow("tried: the SSH agent)");
  mkdirSync(join(home, ".ssh"));
  writeFileSync(join(home, ".ssh/id_broken"), "not a key");
  writeFileSync(join(home, ".ssh/id_ed25519"), key.privateKey);
  expect(await logIn(keyless)).toBe(host.hostKeyFingerprint);
});

test("waiting outlasts a machine that is still booting", async () => {
  const { host } = await cloudImage();
  let attempts = 0;
  const target = await listen((socket) => (++attempts < 4 ? socket.destroy() : host.acceptSsh(socket)));
  await expect(logIn(target)).rejects.toBeInstanceOf(Unreachable);
  expect(await waitFor(target, { timeoutMs: 60_000, intervalMs: 1 })).toBe(host.hostKeyFingerprint);
});

test("waiting on a silent server ends at the limit, or when aborted", async () => {
  await expect(waitFor(await listen(() => undefined), { timeoutMs: 10 })).rejects.toBeInstanceOf(Unreachable);
  const stop = new AbortController();
  const target = await listen(() => stop.abort(new Error("interrupted")));
  await expect(waitFor(target, { timeoutMs: 600_000, signal: stop.signal })).rejects.toThrow("interrupted");
});

test.each([
  ["drops", (socket: Socket) => socket.destroy(), 60_000],
  ["stalls", (socket: Socket) => socket.pause(), 50],
])("a command fails when the connection %s", async (_, spoil, limitMs) => {
  const { host } = await cloudImage();
  let served: Socket;
  const target = await listen((socket) => host.acceptSsh((served = socket)));
  const running = withSsh(target, (session) => {
    spoil(served);
    return session.run(["dd"], "", limitMs);
  });
  await expect(running).rejects.toBeInstanceOf(Unreachable);
});

test("words and stdin reach the command unchanged", async () => {
  const { host, target } = await cloudImage();
  const path = `/home/okd/it's "$HOME"; \`a\` *\\\n é`;
  const result = await withSsh(target, (session) => session.run(["dd", `of=${path}`], "content"));
  expect(result).toEqual({ code: 0, stdout: "", stderr: "" });
  expect(host.files.read(path)?.toString()).toBe("content");
});

test("a login that gets no answer is tried three times, and the work after it once", async () => {
  const { host } = await cloudImage();
  let [toDrop, connections] = [2, 0];
  const target = await listen((socket) => (++connections <= toDrop ? socket.destroy() : host.acceptSsh(socket)));
  const work = jest.fn(async () => Promise.reject(new Unreachable("the host", "it hung up")));

  await expect(withSshRetries(target, work)).rejects.toThrow("it hung up");
  expect([connections, work.mock.calls.length]).toEqual([3, 1]);

  [toDrop, connections] = [9, 0];
  await expect(withSshRetries(target, work)).rejects.toBeInstanceOf(Unreachable);
  expect([connections, work.mock.calls.length]).toEqual([3, 1]);

  [toDrop, connections] = [0, 0];
  await expect(withSshRetries({ ...target, user: "root" }, work)).rejects.toBeInstanceOf(LoginRefused);
  expect(connections).toBe(1);
});
