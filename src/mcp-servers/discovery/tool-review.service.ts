import { Injectable } from '@nestjs/common';
import { AuditService } from '../../audit/audit.service.js';
import type { Actor } from '../../auth/actor.js';
import { acceptOffer, applyMarks, type MarksChange, requirePinned } from '../../pins/review.js';
import { ServerStore } from '../registry/server-store.js';
import { TOOL_WORDING } from '../registry/pinned-tool.js';

/** What people decide about a discovered tool. */
@Injectable()
export class ToolReviewService {
  constructor(
    private readonly store: ServerStore,
    private readonly audit: AuditService,
  ) {}

  mark(actor: Actor, name: string, toolName: string, change: MarksChange): Promise<void> {
    return this.store.change(actor, name, async (tx, server) => {
      const marked = applyMarks(actor, server.tools, toolName, change, TOOL_WORDING);
      if (!marked) return;
      await this.store.patch(tx, server, { tools: marked.all });
      await this.audit.record(tx, actor, 'mcp_server.approval_changed', name, { toolName, ...marked.marks });
    });
  }

  acceptDrift(actor: Actor, name: string, toolName: string, hash: string): Promise<void> {
    return this.store.change(actor, name, async (tx, server) => {
      const tool = requirePinned(server.tools, toolName, TOOL_WORDING);
      const accepted = acceptOffer(actor, tool, hash, TOOL_WORDING) ?? [];
      await this.store.patch(tx, server, { tools: server.tools.flatMap((each) => (each === tool ? accepted : each)) });
      await this.audit.record(tx, actor, 'mcp_server.drift_accepted', name, {
        toolName,
        from: tool.pin?.hash,
        to: hash,
      });
    });
  }
}
