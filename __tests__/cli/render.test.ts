import { parse } from "yaml";
import { createAuthority } from "../../lab/pki";
import { PLACEHOLDER_PULL_SECRET } from "../../model/install-config/render";
import { siteWith } from "../model/support";
import { useFolder } from "./folder";

const { run, write, read, list } = useFolder();

test("it writes the trust bundle, and never the real pull secret", async () => {
  const { cert } = await createAuthority("proxy");
  write("ca.pem", cert);
  write("pull.json", '{"auths":{"registry.example.com":{"auth":"bWU6aHVudGVyMg=="}}}');
  write("site.yaml", siteWith({ pullSecretFile: "pull.json", trustBundleFile: "ca.pem" }));
  const { status, stdout } = run("render --out a/b");
  expect([status, stdout.split("\n")[0]]).toEqual([0, "a/b/install-config.yaml"]);
  expect(list("a/b").join(" ")).toBe(
    ".okd-site-render boot dhcp dns haproxy.cfg install-config.yaml router.txt site.mmd",
  );
  expect(parse(read("a/b/install-config.yaml"))).toMatchObject({
    pullSecret: PLACEHOLDER_PULL_SECRET,
    additionalTrustBundle: `${cert.trim()}\n`,
  });
});

test("a second run removes the scripts of machines that have left, and nothing of the user's", () => {
  write("site.yaml", siteWith());
  write("out/boot/hosts/mine.ipxe", "#!ipxe\n");
  run("render --out out");
  expect(list("out/boot/hosts")).toHaveLength(7);
  write("site.yaml", siteWith({ "workers.nodes.worker-1": undefined, "workers.cores": 1 }));
  expect(run("render --out out --no-bootstrap")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("node-size"),
  });
  expect(list("out/boot/hosts")).toHaveLength(5);
  expect(list("out/boot/hosts")).toContain("mine.ipxe");
  expect(read("out/haproxy.cfg")).not.toMatch(/bootstrap|worker-1/);
});

test("someone's own install-config.yaml is not overwritten", () => {
  write("site.yaml", siteWith());
  write("install-config.yaml", "mine");
  expect(run("render --out .")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("edited files: install-config.yaml."),
  });
  expect([list(), read("install-config.yaml")]).toEqual([["install-config.yaml", "site.yaml"], "mine"]);
});

test.each([
  [{ name: "a b" }, "out", "name (line 1)"],
  [{ trustBundleFile: "absent.pem" }, "out", "Cannot read trustBundleFile"],
  [{}, "site.yaml", "site.yaml is not a folder."],
])("%j with --out %s writes nothing", (edits, out, message) => {
  write("site.yaml", siteWith(edits));
  expect(run(`render --out ${out}`)).toEqual({ status: 1, stdout: "", stderr: expect.stringContaining(message) });
  expect(list()).toEqual(["site.yaml"]);
});
