import { withSsh } from "../../../net/ssh";
import { cloudImage } from "../../net/ssh/hosts";

async function machine(online = true) {
  const { host, target } = await cloudImage({ fetchPackages: () => online });
  const run = (line: string, stdin?: string) => withSsh(target, (session) => session.run(line.split(" "), stdin));
  return { host, run };
}

test("commands are refused as on a real machine", async () => {
  const { run } = await machine();
  expect(await run("yum install nginx")).toMatchObject({ code: 127 });
  expect(await run("sudo nginx -t")).toMatchObject({ code: 127 });
  expect(await run("apt-get update")).toMatchObject({ code: 100, stderr: expect.stringContaining("denied") });
  expect(await run("sudo apt-get -y install nginx")).toMatchObject({ stderr: "E: Unable to locate package nginx\n" });
  expect(await run("sudo apt-get --fast update")).toMatchObject({ code: 1 });
  expect(await run("sudo systemctl reload nginx")).toMatchObject({ code: 5 });
  expect(await run("dd of=/etc/motd", "hello")).toMatchObject({ stderr: "dd: /etc: Permission denied\n" });
});

test("apt only warns about an unreachable mirror unless told otherwise", async () => {
  const { run } = await machine(false);
  expect(await run("sudo apt-get update")).toMatchObject({ code: 0, stderr: expect.stringMatching(/^W:/) });
  expect(await run("sudo apt-get --error-on=any update")).toMatchObject({ code: 100 });
});

test("nginx serves the configuration that it last loaded", async () => {
  const { host, run } = await machine();
  const configure = (body: string) => run("sudo dd of=/etc/nginx/conf.d/a.conf", `server { ${body} }`);
  host.files.write("/srv/www/a", "text");
  await run("sudo apt-get update");
  await run("sudo apt-get -y install nginx");
  for (const [body, complaint] of [
    ["listen 80 default_server;", "duplicate default server"],
    ["listen 81; rooot /srv;", 'unknown directive "rooot"'],
    ["listen 81", 'expecting ";"'],
    ["listen 81; access_log /no/folder/log;", "No such file"],
  ] as const) {
    await configure(body);
    expect(await run("sudo nginx -t")).toMatchObject({ code: 1, stderr: expect.stringContaining(complaint) });
  }
  await configure("listen 81; root /srv/www; autoindex on;");
  expect(host.http("10.0.0.2", 81, "GET", "/")).toBeUndefined();
  await run("sudo systemctl reload nginx");
  expect(host.http("10.0.0.2", 81, "GET", "/")).toEqual({ status: 200, body: Buffer.from("a") });
  expect(host.http("10.0.0.2", 81, "HEAD", "/a")).toEqual({ status: 200, body: Buffer.alloc(0) });
  expect(host.http("10.0.0.2", 80, "GET", "/a")?.status).toBe(404);
});
