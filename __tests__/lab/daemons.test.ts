import { type Daemon, Dnsmasq, Haproxy, type HealthCheck, Kea, Unbound } from "../../lab/daemons";

async function started<T extends Daemon>(daemon: T, ...lines: string[]): Promise<T> {
  expect(await daemon.check(lines.join("\n"))).toBeUndefined();
  await daemon.start(lines.join("\n"));
  return daemon;
}

const client = { mac: "BC:24:11:00:00:01", network: "10.0.0.1/24", device: "em0" };
const stranger = { ...client, mac: "02:00:00:00:00:99" };

describe("Unbound", () => {
  const wildcard = ['local-zone: "apps.test" redirect', 'local-data: "apps.test IN A 10.0.0.6"'];

  test("answers a redirect zone at any depth, and other names exactly", async () => {
    const records = ['local-data: "api.test 60 IN A 10.0.0.5"', 'local-data-ptr: "10.0.0.5 api.test"'];
    const unbound = await started(new Unbound(), "server:", ...wildcard, ...records);
    expect(["a.b.apps.test", "apps.test", "API.test.", "x.api.test"].map((name) => unbound.resolve(name))).toEqual([
      ["10.0.0.6"],
      ["10.0.0.6"],
      ["10.0.0.5"],
      [],
    ]);
    expect(unbound.reverse("10.0.0.5")).toEqual(["api.test"]);
  });

  test("lets a wildcard nest in another", async () => {
    const inner = ['local-zone: "b.apps.test" redirect', 'local-data: "b.apps.test A 10.0.0.7"'];
    expect((await started(new Unbound(), ...wildcard, ...inner)).resolve("a.b.apps.test")).toEqual(["10.0.0.7"]);
  });

  test.each([
    ['local-data: "x.apps.test A 10.0.0.7"', /top of zone/],
    ['local-data: "six.test A fd00::1"', /rdata/],
    ['local-data: "a..test A 10.0.0.7"', /Empty label/],
    ["local-date: x", /unknown keyword/],
  ])("stops on %s", async (line, fault) => {
    const unbound = await started(new Unbound(), ...wildcard);
    await unbound.start([line, ...wildcard].join("\n"));
    expect([unbound.running, unbound.resolve("apps.test")]).toEqual([false, []]);
    expect(unbound.fault).toMatch(fault);
  });
});

describe("Dnsmasq", () => {
  const host = "dhcp-host=bc:24:11:00:00:01,set:okd,10.0.0.20,cp0";
  const fixed = "dhcp-range=10.0.0.0,static,12h";

  test("offers nothing without a range, or on another device", async () => {
    expect((await started(new Dnsmasq(), host)).offer(client)).toBeUndefined();
    expect((await started(new Dnsmasq(), "interface=em1", fixed, host)).offer(client)).toBeUndefined();
  });

  test("serves only reservations from a static range", async () => {
    const options = ["dhcp-option=tag:okd,option:router,10.0.0.254", "dhcp-option=3,10.0.0.253"];
    const dnsmasq = await started(new Dnsmasq(), "domain=okd.test", fixed, host, ...options);
    expect(dnsmasq.offer(client)).toEqual({
      broadcast: "10.0.0.255",
      ip: "10.0.0.20",
      router: "10.0.0.254",
      dnsServers: ["10.0.0.1"],
      hostname: "cp0",
      domain: "okd.test",
      nextServer: "10.0.0.1",
      leaseSeconds: 43_200,
    });
    expect(dnsmasq.offer(stranger)).toBeUndefined();
  });

  test("keeps a stranger's lease, away from reserved addresses, until the pool is empty", async () => {
    const dnsmasq = await started(new Dnsmasq(), "dhcp-range=10.0.0.20,10.0.0.21", host);
    const requests = [stranger, stranger, { ...stranger, mac: "02:00:00:00:00:98" }];
    expect(requests.map((request) => dnsmasq.offer(request)?.ip)).toEqual(["10.0.0.21", "10.0.0.21", undefined]);
  });

  test.each([
    [["tag:okd,loader", "tag:okd,tag:ipxe,script", "fallback"], "script"],
    [["tag:okd,tag:ipxe,script", "tag:okd,loader"], "loader"],
    [["tag:okd,tag:ipxe,script", "tag:okd,tag:!ipxe,loader"], "script"],
    [["tag:efi,efi-loader", "fallback"], "fallback"],
  ])("given the boot rows %j, tells iPXE on BIOS %s", async (rows, file) => {
    const matches = ["dhcp-userclass=set:ipxe,iPXE", "dhcp-match=set:efi,option:client-arch,7"];
    const dnsmasq = await started(new Dnsmasq(), fixed, host, ...matches, ...rows.map((row) => `dhcp-boot=${row}`));
    expect(dnsmasq.offer({ ...client, userClass: "iPXE", architecture: 0 })?.bootFile).toBe(file);
  });

  test("answers DNS from host records before wildcards", async () => {
    const records = ["host-record=a.apps.test,10.0.0.7", "ptr-record=6.0.0.10.in-addr.arpa,router.test"];
    const dnsmasq = await started(new Dnsmasq(), "address=/apps.test/10.0.0.6", ...records);
    expect([dnsmasq.resolve("a.apps.test"), dnsmasq.resolve("b.apps.test")]).toEqual([["10.0.0.7"], ["10.0.0.6"]]);
    expect([dnsmasq.reverse("10.0.0.7"), dnsmasq.reverse("10.0.0.6")]).toEqual([["a.apps.test"], ["router.test"]]);
  });

  test.each([
    ["dhcp-hots=x", /bad option at line 2/],
    ["dhcp-host=02:00:00:00:00:02,10.0.0.20", /duplicate dhcp-host IP/],
    ["dhcp-option=6,dns.test", /bad IP address/],
  ])("refuses %s", async (line, fault) => {
    expect(await new Dnsmasq().check(`${host}\n${line}`)).toMatch(fault);
  });
});

describe("Kea", () => {
  const reservation = { "hw-address": "bc:24:11:00:00:01", "ip-address": "10.0.0.20" };
  const file = (reservations: object[]): string =>
    JSON.stringify({
      Dhcp4: {
        "interfaces-config": { interfaces: ["em0"] },
        "client-classes": [
          { name: "ipxe", test: "substring(option[77].hex,0,4) == 'iPXE'", "boot-file-name": "script" },
        ],
        subnet4: [{ id: 1, subnet: "10.0.0.0/24", pools: [{ pool: "10.0.0.20 - 10.0.0.30" }], reservations }],
      },
    });

  test("serves reservations, pools and classes on its interfaces", async () => {
    const kea = await started(new Kea(), file([reservation]));
    expect(kea.offer({ ...client, userClass: "iPXE" })).toMatchObject({ ip: "10.0.0.20", bootFile: "script" });
    expect(kea.offer(stranger)).toEqual({ ip: "10.0.0.21", dnsServers: [], leaseSeconds: 7200 });
    expect(kea.offer({ ...client, device: "em1" })).toBeUndefined();
  });

  test.each([
    [[reservation, reservation], /already a reservation/],
    [[{ ...reservation, "ip-address": "10.0.1.1" }], /not within/],
    [[{ ...reservation, bootfile: "x" }], /bootfile/],
  ])("refuses the reservations %j", async (reservations, fault) => {
    expect(await new Kea().check(file(reservations))).toMatch(fault);
  });
});

describe("HAProxy", () => {
  const config = `
    defaults
      mode tcp
    frontend api
      bind 10.0.0.10:6443
      tcp-request connection reject unless { src 10.0.0.0/24 10.0.2.0/24 }
      default_backend api
    backend api
      option httpchk
      http-check send meth GET uri /readyz
      server cp0 10.0.0.20:6443 check check-ssl port 6444 verify none
      server bootstrap 10.0.0.19:6443 check check-ssl backup verify none`;
  const route = (haproxy: Haproxy, passes: (check: HealthCheck) => boolean, source = "10.0.0.50"): string | undefined =>
    haproxy.route(source, "10.0.0.10", 6443, passes)?.name;

  test("uses the backup only while no other member is healthy", async () => {
    const haproxy = await started(new Haproxy(), config);
    const passes = jest.fn(() => true);
    expect(route(haproxy, passes)).toBe("cp0");
    expect(passes).toHaveBeenCalledWith({
      ip: "10.0.0.20",
      port: 6444,
      tls: true,
      http: { method: "GET", path: "/readyz" },
    });
    expect(route(haproxy, ({ ip }) => ip === "10.0.0.19")).toBe("bootstrap");
    expect(route(haproxy, () => false)).toBeUndefined();
  });

  test("rejects sources outside the listed networks", async () => {
    const haproxy = await started(new Haproxy(), config);
    expect(["10.0.1.5", "10.0.2.5"].map((source) => route(haproxy, () => true, source))).toEqual([undefined, "cp0"]);
  });

  test.each([
    ["mode tcp", "mode http"],
    ["verify none", "verify required ca-file @system-ca"],
  ])("passes nothing on when %s becomes %s", async (from, to) => {
    const haproxy = await started(new Haproxy(), config.replaceAll(from, to));
    expect(route(haproxy, () => true)).toBeUndefined();
  });

  test("passes the check but does not start without its address", async () => {
    const haproxy = await started(new Haproxy(() => false), config);
    expect([haproxy.running, haproxy.fault]).toEqual([false, expect.stringContaining("10.0.0.10:6443")]);
  });

  test.each([
    ["backend api", /same name/],
    ["server cp0 10.0.0.21:6443", /another server/],
    ["server cp1 10.0.0.21:6443 check check-ssl", /no CA file/],
    ["timeout tunnel 1hour", /unexpected character/],
    ["tcp-request connection reject", /not a frontend/],
    ["balanse source", /unknown keyword/],
    ["frontend other\ndefault_backend none", /unable to find/],
    ["frontend other\nmode http\ndefault_backend api", /incompatible/],
  ])("alerts on %j", async (line, fault) => {
    expect(await new Haproxy().check(`${config}\n${line}`)).toMatch(new RegExp(`ALERT.*${fault.source}`));
  });
});
