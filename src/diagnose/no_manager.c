/* A subnet without a master, with two, or with none left to take over. */
#include "detection.h"
#include "ibtop/model/managers.h"

enum subject { NO_MASTER, TWO_MASTERS, NO_STANDBY };

static const struct finding_type no_manager_finding = {
    .name = "no-manager",
    .rank = 5,
    .severity = SEVERITY_CRITICAL,
    .is_subnet_wide = true,
};

static struct finding *report_at(struct detection *detection, enum subject subject,
                                 const struct manager *manager)
{
    struct finding *finding =
        report_as(detection, &no_manager_finding, subject,
                  subject == NO_STANDBY ? SEVERITY_WARNING : SEVERITY_CRITICAL);
    const uint32_t port =
        manager && manager->port != NO_INDEX ? manager->port : detection->topology->origin;
    if (port != NO_INDEX)
        place_at_node(detection, finding, port_at(detection->topology, port)->node);
    return finding;
}

static void say_loss(const struct detection *detection, struct finding *finding,
                     const struct manager *lost)
{
    char label[PORT_LABEL_SIZE];
    SAY_MORE(finding->why, "the one at %s %s", manager_label(label, detection->topology, lost),
             lost->contact == SM_HUNG   ? "hangs, though its port answers"
             : lost->contact == SM_GONE ? "has ended"
                                        : "cannot be reached");
}

static void report_no_master(struct detection *detection, const struct manager_survey *survey)
{
    char label[PORT_LABEL_SIZE];
    const struct manager *lost = survey->lost;
    struct finding *finding = report_at(detection, NO_MASTER, lost ? lost : survey->standby);
    SAY(finding->brief,
        lost && lost->contact == SM_HUNG ? "the subnet manager hangs" : "no subnet manager");
    SAY(finding->why, "no subnet manager is master: ");
    if (lost)
        say_loss(detection, finding, lost);
    if (survey->standby)
        SAY_MORE(finding->why, "%s%s is in state %s, and has not taken over", lost ? "; " : "",
                 manager_label(label, detection->topology, survey->standby),
                 manager_state_name(survey->standby));
    else if (!lost)
        SAY_MORE(finding->why, "none is running");
    SAY_MORE(finding->why, *detection->model->fabric_problem
                               ? "; without LIDs and routes no counter can be read"
                               : "; new links stay in init, and nothing is rerouted");
    SAY(finding->advice, "Start or restart the subnet manager, such as opensm, and read its log.");
    if (*detection->model->fabric_problem)
        retract(detection, &unreachable_finding, detection->topology->origin);
}

static void report_two_masters(struct detection *detection, const struct manager_survey *survey)
{
    char one[PORT_LABEL_SIZE], other[PORT_LABEL_SIZE];
    struct finding *finding = report_at(detection, TWO_MASTERS, survey->rival);
    SAY(finding->brief, "%u subnet managers are master", survey->masters);
    SAY(finding->why, "%s, %s%s and %s: they overwrite each other's LIDs and routes",
        finding->brief, survey->masters > 2 ? "among them " : "",
        manager_label(one, detection->topology, survey->master),
        manager_label(other, detection->topology, survey->rival));
    SAY(finding->advice, "Stop all but one. Managers with different keys do not hand over.");
}

static void report_no_standby(struct detection *detection, const struct manager_survey *survey)
{
    struct finding *finding = report_at(detection, NO_STANDBY, survey->lost);
    SAY(finding->brief, "no standby subnet manager is left");
    SAY(finding->why, "%s: ", finding->brief);
    say_loss(detection, finding, survey->lost);
    SAY(finding->advice, "Start it again, so that the master's failure can be survived.");
}

static void detect_no_manager(struct detection *detection)
{
    const uint32_t origin = detection->topology->origin;
    const struct port *own = origin == NO_INDEX ? NULL : port_at(detection->topology, origin);
    const bool awaits_manager = own && port_is_up(own) && own->state != LINK_ACTIVE;
    if (*detection->model->fabric_problem && !awaits_manager)
        return;
    const struct manager_survey survey = survey_managers(detection->model);
    if (survey.verdict == MANAGEMENT_NONE)
        report_no_master(detection, &survey);
    else if (survey.verdict == MANAGEMENT_SPLIT)
        report_two_masters(detection, &survey);
    else if (survey.verdict != MANAGEMENT_SOUND)
        for (enum subject subject = NO_MASTER; subject <= NO_STANDBY; subject++)
            uphold(detection, &no_manager_finding, subject);
    else if (survey.had_standby && !survey.standbys && survey.lost)
        report_no_standby(detection, &survey);
    if (survey.verdict == MANAGEMENT_SOUND)
        retract(detection, &no_manager_finding, NO_MASTER); /* blindness has upheld it */
}

const struct detector no_manager_detector = {
    .detect = detect_no_manager,
    .runs = ON_FABRIC | WHILE_BLIND,
    .reports = FINDING_TYPES(&no_manager_finding),
};
