import { bool, computed, either, number, optional, required, type State, string } from "../../../model/attributes";
import { errorMessage } from "../../../model/errors";
import { type Resource, UNKNOWN } from "../../../provider/protocol/types";
import type { Api } from "./api";

const replaces = { replaces: true };
const attributes = {
  id: computed(string),
  node_name: required(string, replaces),
  datastore_id: required(string, replaces),
  content_type: required(string, replaces),
  url: required(string, replaces),
  file_name: either(string, replaces),
  checksum: optional(string, replaces),
  checksum_algorithm: optional(string, replaces),
  overwrite: either(bool),
  overwrite_unmanaged: either(bool),
  upload_timeout: optional(number),
};

const storagePath = (file: State<typeof attributes>): string => `/nodes/${file.node_name}/storage/${file.datastore_id}`;
const remove = (api: Api, file: State<typeof attributes>): Promise<void> =>
  api.task("DELETE", `${storagePath(file)}/content/${encodeURIComponent(file.id)}`);

export const downloadFile: Resource<typeof attributes, Api> = {
  declaration: { type: "proxmox_download_file", version: 0, attributes },

  plan({ planned, config }) {
    planned.overwrite = config.overwrite !== false;
    planned.overwrite_unmanaged = config.overwrite_unmanaged === true;
  },

  async read(file, { provider: api }) {
    const listed = await api.call<{ volid: string }[]>("GET", `${storagePath(file)}/content`, {
      content: file.content_type,
    });
    return listed.some(({ volid }) => volid === file.id) ? file : null;
  },

  async create(planned, { provider: api }) {
    const { url, content_type: content } = planned;
    const metadata = await api.call<{ filename: string }>("GET", `/nodes/${planned.node_name}/query-url-metadata`, {
      url,
    });
    const filename = (planned.file_name as unknown) === UNKNOWN ? metadata.filename : planned.file_name;
    const file = { ...planned, file_name: filename, id: `${planned.datastore_id}:${content}/${filename}` };
    const sum = { checksum: file.checksum ?? undefined, "checksum-algorithm": file.checksum_algorithm ?? undefined };
    const download = (): Promise<void> =>
      api.task(
        "POST",
        `${storagePath(file)}/download-url`,
        { url, content, filename, ...sum },
        file.upload_timeout ?? 600,
      );
    await download().catch(async (error: unknown) => {
      if (!file.overwrite_unmanaged || !errorMessage(error).includes("refusing to override existing file")) throw error;
      await remove(api, file);
      await download();
    });
    return file;
  },

  delete: (file, { provider: api }) => remove(api, file),
};
