import { createHash, randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hashFiles, putFiles, removeFiles, Unreachable, withSsh } from "../../../net/ssh";
import { existingServer, listen, ROOT } from "./hosts";

const sha256 = (content: Buffer | string = "missing") => createHash("sha256").update(content).digest("hex");
const file = (path: string, text = path) => ({ path, content: Buffer.from(text) });
const image = randomBytes(6_000_001);
const folder = mkdtempSync(join(tmpdir(), "put-"));
const localPath = join(folder, "rootfs");

beforeAll(() => writeFileSync(localPath, image));
afterAll(() => rmSync(folder, { recursive: true }));

test.each([
  ["OpenSSH", {}],
  ["a plain SFTP server", { sftpOnly: true, posixRename: false }],
])("files are written, replaced, hashed and removed on %s", async (_, options) => {
  const { host, target } = await existingServer(options);
  host.files.write(`${ROOT}/hosts/theirs`, "kept");
  const files = [{ path: "images/a/rootfs", localPath }, file("hosts/it's new", "old"), file("empty", "")];
  const paths = [...files.map(({ path }) => path), "missing", "no/such/folder"];
  await withSsh(target, async (session) => {
    await putFiles(session, ROOT, files);
    await putFiles(session, ROOT, [file("hosts/it's new", "new")]);
    expect(sha256(host.http("10.0.0.9", 8080, "GET", "/okd/images/a/rootfs")?.body)).toBe(sha256(image));
    expect(host.files.stat(`${ROOT}/empty`)).toEqual({ owner: "okd", mode: 0o644 });
    expect(Object.fromEntries(await hashFiles(session, ROOT, paths))).toEqual({
      "images/a/rootfs": sha256(image),
      "hosts/it's new": sha256("new"),
      empty: sha256(""),
    });
    await removeFiles(session, ROOT, paths);
  });
  expect(host.files.list(ROOT)).toEqual([`${ROOT}/hosts/theirs`]);
  expect(host.files.stat(`${ROOT}/images`)).toBeUndefined();
});

test("thousands of files are hashed with a handful of commands", async () => {
  const { host, target } = await existingServer();
  const paths = Array.from({ length: 2000 }, (_, index) => `hosts/node-${index}.ipxe`);
  const files = paths.map((path) => file(path));
  const hashes = await withSsh(target, async (session) => {
    await putFiles(session, `${ROOT}/new/site`, files);
    return hashFiles(session, `${ROOT}/new/site`, paths);
  });
  expect([...hashes]).toEqual(paths.map((path) => [path, sha256(path)]));
  expect(host.commandLog.length).toBeLessThan(10);
});

test("a killed upload leaves the old file served, and the next run clears up", async () => {
  const { host, target } = await existingServer();
  host.files.write(`${ROOT}/rootfs`, "old");
  const cutShort = await listen((socket: Socket) => {
    host.acceptSsh(socket);
    socket.on("data", () => socket.bytesRead > 1_000_000 && socket.destroy());
  });
  const files = [file("boot.ipxe"), { path: "rootfs", localPath }];
  await expect(withSsh(cutShort, (session) => putFiles(session, ROOT, files))).rejects.toBeInstanceOf(Unreachable);
  const [leftover = "", ...others] = host.files.list(ROOT);
  expect(others).toEqual([`${ROOT}/rootfs`]);
  expect(host.files.read(`${ROOT}/rootfs`)?.toString()).toBe("old");
  expect(host.http("10.0.0.9", 8080, "GET", leftover.replace(ROOT, "/okd"))?.status).toBe(403);

  await withSsh(target, (session) => putFiles(session, ROOT, [file("other")]));
  expect(host.files.list(ROOT)).toContain(leftover);
  await withSsh(target, (session) => putFiles(session, ROOT, files));
  expect(host.files.list(ROOT)).toEqual(["boot.ipxe", "other", "rootfs"].map((name) => `${ROOT}/${name}`));
});

test("failures name the file, and leave nothing behind", async () => {
  const { host, target } = await existingServer();
  host.files.write(`${ROOT}/folder/theirs`, "kept");
  await withSsh(target, async (session) => {
    await expect(putFiles(session, "/srv", [file("a")])).rejects.toThrow(/write \/srv\/a on .*Permission denied/);
    await expect(putFiles(session, ROOT, [file("folder")])).rejects.toThrow(`Cannot write ${ROOT}/folder`);
    await expect(putFiles(session, ROOT, [{ path: "a", localPath: `${folder}/no` }])).rejects.toThrow("Cannot read");
    for (const path of ["../a", "/a", "a//b", "", "a\nb"]) {
      await expect(removeFiles(session, ROOT, [path])).rejects.toThrow("is not a plain path");
    }
  });
  expect(host.files.list(ROOT)).toEqual([`${ROOT}/folder/theirs`]);
});
