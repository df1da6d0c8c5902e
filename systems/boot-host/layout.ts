/** cloud-init creates this account on the boot host, with passwordless sudo. */
export const BOOT_HOST_USER = "okd";
export const BOOT_HOST_ROOT = "/srv/okd";
export const BOOT_HOST_HTTP_PORT = 80;
/** The log lies outside /var/log/nginx, where logrotate would take away our right to read it. */
export const BOOT_HOST_ACCESS_LOG = "/var/log/okd-site/access.log";
/** These iPXE builds are served by TFTP, for firmware that cannot fetch a URL. */
export const TFTP_FILES = { bios: "undionly.kpxe", uefi: "ipxe.efi" } as const;
