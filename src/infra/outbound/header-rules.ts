export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** A key or token that a header carries unchanged. */
export const HEADER_SECRET = /^[!-~]([ -~]*[!-~])?$/;

const OF_THE_CONNECTION = /^(host|connection|keep-alive|content-length|transfer-encoding|te|upgrade|expect|proxy-.*)$/i;

/** Whether a header frames or routes the request, so that no user may set it. */
export function isConnectionHeader(name: string): boolean {
  return OF_THE_CONNECTION.test(name);
}
