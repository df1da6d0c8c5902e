import { lstatSync, statSync, symlinkSync } from "node:fs";
import { stringify } from "yaml";
import { writeKubeconfig } from "../../cli/kubeconfig-file";
import { sample } from "../support/sites";
import { useFolder } from "./folder";

const { write, read, path, list } = useFolder();

function kubeconfig({ admin = "new", authorities = ["API"], server = "api.solo", user = {}, context = {} } = {}) {
  const bundle = authorities.map((name) => `-----BEGIN CERTIFICATE-----\n${name}\n-----END CERTIFICATE-----\n`);
  return stringify({
    clusters: [{ name: "solo", cluster: { server, "certificate-authority-data": btoa(bundle.join("")) } }],
    users: [{ name: "admin", user: { "client-certificate-data": btoa(admin), "client-key-data": "a2V5", ...user } }],
    contexts: [{ name: "admin", context: { cluster: "solo", user: "admin", ...context } }],
  });
}

const FRESH = kubeconfig({ authorities: ["ROUTER", "API"] });
const replace = (isRehearsal = false) => writeKubeconfig(path("out"), FRESH, { isRehearsal });

test.each([
  ["a text file", "my notes"],
  ["a file that is not YAML", "a: [\n"],
  ["a site file", stringify(sample())],
  ["another cluster", kubeconfig({ server: "api.work" })],
  ["the user's own token", kubeconfig({ user: { token: "sha256~mine" } })],
  ["the user's own context", kubeconfig({ context: { namespace: "shop" } })],
  ["an authority that the user added", kubeconfig({ authorities: ["API", "COMPANY"] })],
])("%s is left as it is", (_, text) => {
  write("out", text);
  expect(replace).toThrow("was left as it is");
  expect([read("out"), list()]).toEqual([text, ["out"]]);
});

test.each([
  ["an empty file", ""],
  ["its own, from before the routers' authority", kubeconfig()],
  ["that of an earlier install", kubeconfig({ admin: "old", authorities: ["OLD"] })],
])("%s is replaced, through a link, and becomes private", (_, text) => {
  write("target", text);
  symlinkSync("target", path("out"));
  replace();
  expect([read("target"), statSync(path("target")).mode & 0o777]).toEqual([FRESH, 0o600]);
  expect(lstatSync(path("out")).isSymbolicLink()).toBe(true);
});

test("a rehearsal replaces its own kubeconfig, and not the real cluster's", () => {
  write("out", kubeconfig());
  replace(true);
  expect(read("out")).toBe(FRESH);

  write("out", kubeconfig({ admin: "real" }));
  expect(() => replace(true)).toThrow("is not from this rehearsal");
});
