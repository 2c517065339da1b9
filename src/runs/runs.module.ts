const WORKER = [Leases, RunProcessor, RunSweeper, RunWorker];
const STEPS = [ActionStep, ChildStep, PauseSteps, PositionActions];
const REQUESTS = [ApprovalRules, AutomationApprovalKind, RequestOpener];
const HISTORY = [MetricsService, ReplayService, RunListService];
const TOOLS = [CapabilityTools, HistoryTools, RunTools];
const SHARED = [RequestsService, RunCloser, RunHooks, RunQueue, RunReader, RunsService, RunStarter, RunViewsService, RunWatch, StepRegistry];

@Module({
  imports: [AuditModule, AuthModule, AutomationsModule, ConnectorsModule, McpModule, NotificationsModule, SettingsModule],
  controllers: [RunsController, RunController, RunMetricsController, RequestsController],
  providers: [RunSlots, ...WORKER, ...STEPS, ...REQUESTS, ...HISTORY, ...TOOLS, ...SHARED],
  exports: SHARED,
})
export class RunsModule {}
