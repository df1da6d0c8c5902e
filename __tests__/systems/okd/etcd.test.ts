import { findFirstToLeave, requireOthersPresent, requireQuorum } from "../../../operations/members/quorum";
import { type EtcdMember, isMemberOn, parseHealthyEndpoints, parseMembers } from "../../../systems/okd/etcd";
import type { KubeNode } from "../../../systems/okd/kubernetes";

/** One member for each letter: healthy in lower case, down in upper case. */
const etcd = (letters: string): EtcdMember[] =>
  [...letters].map((letter) => {
    const name = letter.toLowerCase();
    return { id: name, name, peerUrls: [], clientUrls: [], isLearner: false, isHealthy: letter === name };
  });
const going = ([name, ...alsoLeaving]: string, staying = "") => ({ name, alsoLeaving, staying: [...staying] });

test("a listing keeps every digit of an id, and an unstarted member is known by its address", () => {
  const [voter, learner] = parseMembers(
    "fd422379fda50e48, started, m0.example.com, https://10.0.0.1:2380, https://10.0.0.1:2379,unixs://10.0.0.1:0, false\r\n" +
      "3c1f, unstarted, , https://10.0.0.12:2380, , true\n",
  );
  expect(voter).toMatchObject({ id: "fd422379fda50e48", clientUrls: ["https://10.0.0.1:2379", "unixs://10.0.0.1:0"] });
  expect(["10.0.0.12", "10.0.0.1"].map((ip) => isMemberOn(learner, { name: "m1", ip }))).toEqual([true, false]);
  expect(isMemberOn(voter, { name: "m1.example.com", ip: "10.0.0.1" })).toBe(false);
});

test.each(["", "+------+", "3c1f, started, m0, https://10.0.0.1:2380"])("%j is neither members nor health", (text) => {
  expect(() => parseMembers(text)).toThrow("in a form that this release does not know");
  expect(parseHealthyEndpoints(text)).toBeUndefined();
});

test.each([
  ["abc", "a"],
  ["Abc", "a"],
  ["bc", "a"],
  ["abcde", "de"],
  ["abcDE", "d"],
])("with the members %s, quorum outlasts %s", (members, leaving) => {
  expect(() => requireQuorum(etcd(members), going(leaving))).not.toThrow();
});

test.each([
  ["a", "a", "a is etcd's only member"],
  ["ab", "a", "it needs 2 healthy members, and would have 1"],
  ["aBc", "a", "First start b"],
  ["abc", "ab", "Without a and b, etcd would stop"],
  ["Abcde", "de", "it needs 3 healthy members, and would have 2"],
])("with the members %s, %s must stay", (members, leaving, why) => {
  expect(() => requireQuorum(etcd(members), going(leaving))).toThrow(why);
});

test("of five, a healthy node waits for one that is down or not back yet, and a dead one does not", () => {
  for (const members of ["abcdE", "abcd"])
    expect(() => requireOthersPresent(etcd(members), going("a", "bcde"))).toThrow("no healthy member on e");
  expect(() => requireOthersPresent(etcd("AbcdE"), going("a", "bcde"))).not.toThrow();
});

test("two leaving nodes agree on who goes first: the dead one, then the cordoned one, then by name", () => {
  const cordoned = [{ metadata: { name: "e" }, spec: { unschedulable: true } }] as KubeNode[];
  const first = (members: string, nodes: KubeNode[] = []) =>
    ["de", "ed"].map((leaving) => findFirstToLeave(etcd(members), nodes, going(leaving))).join("");
  expect([first("abcde"), first("abcdE"), first("abcde", cordoned), first("abcDe", cordoned)]).toEqual([
    "dd",
    "ee",
    "ee",
    "dd",
  ]);
  expect(findFirstToLeave(etcd("abce"), [], going("ed"))).toBe("e");
});
