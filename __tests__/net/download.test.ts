import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import type { RequestListener } from "node:http";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sha256 } from "../../model/hash";
import { download } from "../../net/download";
import { answer, scratchFolder, serve, setEnvironment, silence } from "./servers";

jest.mock("node:timers/promises", () => ({ setTimeout: jest.fn(async () => undefined) }));

const IMAGE = randomBytes(10_000);
const HASH = sha256(IMAGE);
let part: string;

beforeEach(() => {
  jest.mocked(sleep).mockClear();
  setEnvironment({ XDG_CACHE_HOME: scratchFolder() });
  part = join(process.env.XDG_CACHE_HOME!, "okd-site", "downloads", `${HASH}.part`);
  mkdirSync(dirname(part), { recursive: true });
});

const fetched = async (url: string, hash: string | null = HASH, signal?: AbortSignal) =>
  readFileSync(await download({ url, sha256: hash }, { proxy: {} }, signal));
const cached = () => readdirSync(dirname(part));
const rangesOf = (requests: { headers: { range?: string } }[]) => requests.map(({ headers }) => headers.range);

/** Serves the image. With `until`, it goes no further, and calls `then` once that much is on the client's disk. */
function image({ ranges = true, until = IMAGE.length, then = undefined as (() => void) | undefined } = {}) {
  const listener: RequestListener = ({ headers }, response) => {
    const from = ranges ? Number(/\d+/.exec(headers.range ?? "") ?? 0) : 0;
    if (from >= IMAGE.length) return void response.writeHead(416).end();
    response.writeHead(from > 0 ? 206 : 200, { "content-length": IMAGE.length - from });
    if (until === IMAGE.length) return void response.end(IMAGE.subarray(from));
    response.write(IMAGE.subarray(from, until));
    const isStored = () => cached().some((name) => statSync(join(dirname(part), name)).size === until);
    const timer = setInterval(() => isStored() && (then ?? (() => response.destroy()))(), 2);
    response.once("close", () => clearInterval(timer));
  };
  return listener;
}

test("bytes reach the disk while the transfer runs, and each break resumes where the last one ended", async () => {
  const breaks = [1000, 2000, 3000, 4000, 5000];
  const { url, requests } = await serve([...breaks.map((until) => image({ until })), image()]);

  expect(await fetched(url)).toEqual(IMAGE);

  expect(rangesOf(requests)).toEqual([undefined, ...breaks.map((at) => `bytes=${at}-`)]);
  expect(cached()).toEqual([HASH]);
});

test("the next run resumes an interrupted download, and the one after it needs no request", async () => {
  const stop = new AbortController();
  const { url, requests } = await serve([image({ until: 4000, then: () => stop.abort() }), image()]);
  await expect(fetched(url, HASH, stop.signal)).rejects.toThrow(/abort/);

  expect(await fetched(url)).toEqual(IMAGE);
  expect(await fetched(url)).toEqual(IMAGE);

  expect(rangesOf(requests)).toEqual([undefined, "bytes=4000-"]);
});

test.each<[string, Buffer, boolean, (string | undefined)[]]>([
  ["a server that ignores ranges", IMAGE.subarray(0, 500), false, ["bytes=500-"]],
  ["a damaged piece", Buffer.alloc(500), true, ["bytes=500-", undefined]],
  ["a piece that is already whole", IMAGE, true, ["bytes=10000-"]],
  ["a piece that is too long", Buffer.alloc(20_000), true, ["bytes=20000-", undefined]],
])("%s still ends in the right file", async (_, piece, ranges, expected) => {
  writeFileSync(part, piece);
  const { url, requests } = await serve([image({ ranges })]);
  expect(await fetched(url)).toEqual(IMAGE);
  expect(rangesOf(requests)).toEqual(expected);
});

test("a file without a hash is never put together from pieces", async () => {
  const { url, requests } = await serve([image({ until: 4000 }), image()]);
  expect(await fetched(url, null)).toEqual(IMAGE);
  expect(rangesOf(requests)).toEqual([undefined, undefined]);
});

test("a server that starts anew each time and never gets further is given up on", async () => {
  const breaks = [5000, 1000, 4000, 2000, 3000];
  const { url } = await serve([...breaks.map((until) => image({ ranges: false, until })), image()]);
  await expect(fetched(url)).rejects.toThrow("Cannot download");
});

test("a failing server is asked four times, with growing pauses", async () => {
  const { url, requests } = await serve([answer(503), answer(429)]);
  await expect(fetched(url)).rejects.toThrow("the server answers 429");
  expect(requests).toHaveLength(4);
  expect(jest.mocked(sleep).mock.calls.map(([ms]) => ms)).toEqual([300, 900, 2700]);
});

test.each([404, 206, 416])("a %i to a plain request is final", async (status) => {
  const { url, requests } = await serve([answer(status)]);
  await expect(fetched(url, null)).rejects.toThrow(`the server answers ${status}`);
  expect(requests).toHaveLength(1);
});

test("a silent server runs into the time limit", async () => {
  setEnvironment({ OKD_SITE_REQUEST_SECONDS: "0.05" });
  await expect(fetched((await serve([silence])).url)).rejects.toThrow("within 0.05 s");
});

test("a wrong hash keeps nothing", async () => {
  await expect(fetched((await serve([answer(200)])).url)).rejects.toThrow(`but ${HASH} is expected`);
  expect(cached()).toEqual([]);
});

test("a cache that cannot be written is not blamed on the network", async () => {
  mkdirSync(part);
  const { url, requests } = await serve([image({ ranges: false })]);
  await expect(fetched(url)).rejects.toThrow(/Cannot store .*\n.*XDG_CACHE_HOME/);
  expect([requests.length, existsSync(part.replace(".part", ""))]).toEqual([1, false]);
});

test("two downloads of one file share one transfer", async () => {
  const { url, requests } = await serve([image()]);
  expect(await Promise.all([fetched(url), fetched(url)])).toEqual([IMAGE, IMAGE]);
  expect(requests).toHaveLength(1);
});
