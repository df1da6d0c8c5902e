import { readFileSync } from "node:fs";
import { valueAt } from "../../model/json";
import { checkSite } from "../../model/site/check";
import { parseDocument } from "../../model/site/document";
import { sampleFile } from "../support/sites";
import { KEY, brief, findingsWith, siteWith } from "./support";

const read = (text: string, encoding: BufferEncoding = "utf8") => parseDocument(Buffer.from(text, encoding));

describe("a byte that is not UTF-8", () => {
  test("in a comment leaves the values as they are", () => {
    const bytes = Buffer.concat([Buffer.from("a: | # Büro\n", "latin1"), Buffer.from("  Zürich\nb: Zürich\n")]);
    expect(parseDocument(bytes)).toMatchObject({ value: { a: "Zürich\n", b: "Zürich" }, findings: [] });
  });

  test.each([
    ["a: 1\nb: Zürich\n", 2],
    ['a: 1\nb: "x # Zürich"\n', 2],
    ["a: |\n  one\n  Zürich\n", 3],
    ["# Büro\nZürich: 1\n", 2],
    ["a:\n  b: 1\n\u00a0\u00a0- c\n", 3],
  ])("in %j is an error on line %i", (text, line) => {
    expect(read(text, "latin1").findings).toMatchObject([
      { rule: "syntax", line, message: expect.stringContaining("not UTF-8") },
    ]);
  });

  test("a file that a crash filled up with zeros does not open as a shorter site", () => {
    const text = readFileSync(sampleFile("proxy-bare-metal"), "utf8");
    expect(read(`${text}\0\0\0\0`).findings).toMatchObject([{ message: "The file is not text." }]);
  });
});

test.each([
  ['a: "10\u00a0km"', "10\u00a0km"],
  ["a: '10\u00a0km\u200b '", "10\u00a0km\u200b "],
  ["a:\u00a010\u00a0km\u00a0\u00a0# far", "10\u00a0km"],
  ['a:\u00a0[\u00a0"x\u00a0",\u00a01]', ["x\u00a0", 1]],
  ["a: |\n\u00a0\u00a010\u00a0km\n\u00a0\u00a0```\nb: 1", "10\u00a0km\n```\n"],
  ["a: >-\r\n  1\u202f0\r\n  km\r\n\r\n# end\r\n", "1\u202f0 km"],
  ["\u200ba:\u200b\n\u200b  b: 1", { b: 1 }],
])("odd spaces are layout between values, and text inside one: %j", (text, a) => {
  expect(valueAt(read(text).value, "a")).toEqual(a);
});

describe("a value that could mean two things", () => {
  const disks = (written: string) => {
    const dataDisksGiB = valueAt(read(`a: ${written}`).value, "a");
    return checkSite(siteWith({ "bootstrap.dataDisksGiB": dataDisksGiB }));
  };

  test.each(['"1,024"', "2,500", "1 024", "1\u202f024", "[1,024]", "[2,048]", '["1,500"]', "100, 1,500", "100,000"])(
    "%s is no list of sizes",
    (written) => expect(brief(disks(written).findings)).toEqual(["value-type bootstrap.dataDisksGiB"]),
  );

  test.each([
    ["1024", [1024]],
    ["1_024", [1024]],
    ["50, 100", [50, 100]],
    ["100,200", [100, 200]],
    ["10 20", [10, 20]],
    ["[1,500]", [1, 500]],
  ])("%s is one", (written, sizes) => expect(disks(written).topology!.site.bootstrap.dataDisksGiB).toEqual(sizes));

  test.each([
    ["workers.memoryMiB", "16,384"],
    ["workers.diskGiB", "0120"],
    ["proxmox.vlan", "010"],
    ["timeouts.readyMinutes", 1.125],
  ])("%s: %j", (path, value) => {
    expect(findingsWith({ [path]: value })).toMatchObject([
      { rule: "value-type", path, message: expect.stringContaining("could mean two numbers") },
    ]);
  });

  test("an option of chrony is no time server", () => {
    expect(brief(findingsWith({ "network.ntpServers": "ntp.example.com iburst" }))).toEqual([
      "name network.ntpServers.1",
    ]);
  });
});

describe("keys on one line", () => {
  const SECOND = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPvQYT/ZISSXGE9qlRO6SvuQogHBapqZSBRBvC0MIyhr second@example.com";
  const keys = (sshKey: string) => checkSite(siteWith({ sshKey })).topology?.site.sshKey;

  test.each([" ", ", ", ",", "\t"])("joined by %j are two keys", (gap) => {
    expect(keys(KEY + gap + SECOND)).toBe(`${KEY}\n${SECOND}`);
  });

  test.each(["#", 'from="10.0.0.1"', "restrict"])("a key behind %s is not let in", (prefix) => {
    expect(brief(findingsWith({ sshKey: `${KEY} ${prefix} ${SECOND}` }))).toEqual(["ssh-key sshKey"]);
  });

  test("no-break spaces part the fields, and stay in the comment", () => {
    expect(keys(`${KEY.replaceAll(" ", "\u00a0")}\u00a0desk`)).toBe(`${KEY}\u00a0desk`);
  });
});
