import type { ServerResponse } from 'node:http';

export function sendJsonText(response: ServerResponse, status: number, json: string | Buffer): void {
  response.writeHead(status, { 'Content-Type': 'application/json', 'Content-Length': Buffer.byteLength(json) });
  response.end(json);
}
