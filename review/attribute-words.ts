/** The review uses these words for the attributes of our own resources that it shows without their values. */
const WORDS = new Map(
  Object.entries({
    set_up: "the server's set-up",
    egress: "proxy and trust bundle",
    key_file: "sshKeyFile",
    authorized_keys: "who may log in",
    wait_minutes: "timeouts.bootHostMinutes",
    disposable: "whether its files are removed with the site",
    secret_content: "content",
    iso_script: "boot script",
    stock: "stock ISO",
    script: "boot script",
    vm_id: "VM id",
    vm: "VM settings",
    opnsense: "OPNsense endpoint",
    proxmox: "Proxmox endpoint",
    owner: "owner mark",
    allow_destroy: "allowDestroy",
    api_address: "API address",
    install_config: "installConfig",
    expect: "what the boot host must serve",
    efi_disk: "EFI disk",
    rng: "random number generator",
    cdrom: "CD drive",
    initialization: "cloud-init",
    on_boot: "start at boot",
  }),
);

/** An attribute that has no words of its own is shown with spaces for its underscores. */
export const nameAttribute = (name: string): string => WORDS.get(name) ?? name.replaceAll("_", " ");

/** A key is reworded only if it has an underscore, since it may also be the name of a user's file or entry. */
export const nameEntry = (key: string): string => (key.includes("_") && WORDS.get(key)) || key;
