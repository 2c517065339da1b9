// server-everything listens on every interface and has no option for it.
import { Server } from 'node:http';

Server.prototype.listen = new Proxy(Server.prototype.listen, {
  apply: (listen, server, [port, done]) => listen.call(server, Number(port), '127.0.0.1', done),
});
