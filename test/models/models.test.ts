// They share one server.
import './providers.cases.ts';
import './policies.cases.ts';
import './gateway.cases.ts';
