// server-everything listens on every interface and has no option for it.
import http from 'node:http';
import net from 'node:net';

http.Server.prototype.listen = function (port, done) {
  return net.Server.prototype.listen.call(this, Number(port), '127.0.0.1', done);
};
