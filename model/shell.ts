/** Quotes a word so that it reaches a program unchanged through a POSIX shell. */
export const shellWord = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
