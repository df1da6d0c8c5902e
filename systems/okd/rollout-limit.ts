/** Each waiting worker holds one of Terraform's ten parallel operations, and the one being rebuilt needs another. */
export const MAX_REPLACED_WORKERS = 8;
