//! Installs the daemon as a service of the system's service manager, and undoes that.

use anyhow::Result;

use super::{Aim, InstallPlan, Installer, SIGNATURE};
use crate::service::daemon::control;
use crate::service::daemon::manager::{self, ServiceDefinition};

impl Installer<'_> {
    /// Without a service manager there is no file to write.
    pub fn plan_service(&self) -> Result<InstallPlan> {
        let mut plan = InstallPlan::new(self.paths);
        let concerned = match self.aim {
            Aim::Install => manager::available(),
            Aim::Uninstall => manager::defining(self.paths),
        };
        if let Some(manager) = concerned {
            let (program, variables) = (&self.launch.program, &self.launch.service_variables());
            let text = manager.file_text(&ServiceDefinition { comment: SIGNATURE, program, variables }, self.paths);
            self.own_file(&mut plan, &manager.file(self.paths), "user service", text)?;
        }
        Ok(plan)
    }

    /// Leaves the daemon running after an install, and stopped after an uninstall.
    pub fn apply_service(&self) -> Result<()> {
        let plan = self.plan_service()?;
        let changes_file = !plan.drafts.is_empty();
        if changes_file || self.aim == Aim::Uninstall {
            control::stop(self.paths)?;
        }
        let manager = manager::available().filter(|_| changes_file);
        // The service may have served another data folder until now.
        manager.filter(|_| plan.drafts[0].existed).map_or(Ok(()), |manager| manager.unload())?;
        plan.carry_out(self.aim, self.paths)?;
        manager.map_or(Ok(()), |manager| manager.reload())?;
        if self.aim == Aim::Install {
            manager::in_charge(self.paths).map_or(Ok(()), |manager| manager.enable())?;
            control::start(self.paths)?;
        }
        Ok(())
    }
}
