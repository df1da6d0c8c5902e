import { stringify } from "yaml";
import { PLACEHOLDER_PULL_SECRET } from "../../model/install-config/render";
import { brief, siteWith } from "../model/support";
import { useFolder } from "./folder";

const { run, write } = useFolder();

test("FILE comes before $OKD_SITE, and that before site.yaml", () => {
  for (const name of ["site.yaml", "a.yaml", "b.yaml"]) write(name, siteWith());
  const env = { OKD_SITE: "a.yaml" };
  expect([run("validate"), run("validate", env), run("validate b.yaml", env)]).toEqual(
    ["site.yaml", "a.yaml", "b.yaml"].map((name) => ({ status: 0, stdout: `${name} is valid.\n`, stderr: "" })),
  );
});

test("faults are listed in the file's order, with their lines", () => {
  write("site.yaml", `${stringify(siteWith({ baseDomain: "local", bootstrap: "192.168.50.1" }))}dchp: kea\n`);
  expect(run("validate")).toEqual({
    status: 1,
    stderr: "",
    stdout: `\
warning  domain-local        baseDomain (line 2): local ends in .local, which some clients resolve by mDNS only.
                             Prefer a domain that you own, or one under .internal.
error    address-on-gateway  bootstrap.ip (line 22): 192.168.50.1 is the gateway's address.
                             Pick a free address.
error    unknown-key         dchp (line 32): is not a key of the site file.
                             Did you mean dhcp?

2 errors, 1 warning.
`,
  });
});

test("--json prints only the findings, and a warning exits with 0, by the short cut and the long way alike", () => {
  write("site.yaml", siteWith({ sshKey: undefined }));
  const ran = run("validate site.yaml --json");
  const finding = {
    severity: "warning",
    rule: "ssh-key",
    path: "sshKey",
    message: expect.any(String),
    fix: "Add your public key.",
  };
  expect([ran.status, JSON.parse(ran.stdout)]).toEqual([0, { findings: [finding] }]);
  expect(run("validate --json -- site.yaml")).toEqual(ran);
});

test.each(["absent.yaml", "."])("the unreadable file %s is a finding", (file) => {
  const { status, stdout } = run(`validate --json ${file}`);
  expect([status, brief(JSON.parse(stdout).findings)]).toEqual([1, ["file"]]);
});

test.each(["validate --jsno", "validate a.yaml b.yaml", "render"])("`%s` is wrong usage", (words) => {
  expect(run(words)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("error:") });
});

test("named files are found beside the site file, and judged when they are there", () => {
  const named = { pullSecretFile: "pull.json", trustBundleFile: "absent.pem", manifestsDir: "~/manifests" };
  const findings = () => brief(JSON.parse(run("validate --json sites/a.yaml").stdout).findings);
  write("sites/a.yaml", siteWith(named));
  write("sites/pull.json", '{"auths":{"fake":{"auth":"bar"}}}');
  write("home/manifests/a.yaml", "variant: openshift\n");
  expect(findings()).toEqual(["pull-secret pullSecretFile", "file? trustBundleFile", "manifest manifestsDir"]);

  write("sites/pull.json", Buffer.from(`\ufeff${PLACEHOLDER_PULL_SECRET}\r\n`, "utf16le"));
  write("home/manifests/a.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: { name: a }\n");
  expect(findings()).toEqual(["file? trustBundleFile"]);
});

test("a file cannot send control codes to the terminal", () => {
  write("site.yaml", siteWith({ name: "\x1b[2J\x9b", "\x1b]0;x\x07": 1 }));
  const { stdout } = run("validate");
  expect(stdout).toContain("2 errors");
  expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
});
